"""A run with `--refine`. Its steps come out late, when nothing can change them any more."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from keepsight.errors import InputError
from keepsight.formats.track_csv import TrackRow
from keepsight.media.footage import Footage
from keepsight.media.frames import Frame
from keepsight.tracker import Tracker
from keepsight.tracks.following import Step, Tracklet, follow_tracklets
from keepsight.tracks.keyframes import Guidance
from keepsight.tracks.refining import REACH, Refiner
from keepsight.tracks.resuming import restarted
from keepsight.tracks.work import packed_row, unpacked_result


def refined(
    steps: Iterable[Step], footage: Footage, guides: Sequence[Guidance], tracker: Tracker, *, images: bool
) -> Generator[Step, None, None]:
    """No image waits in memory: with `images` each is decoded again, and without, the steps have black ones."""
    black = np.broadcast_to(np.uint8(0), (footage.height, footage.width, 3))
    waiting: deque[Frame] = deque()
    with footage.twin() as behind, footage.twin() as backwards:
        refiners = {
            guide.label: Refiner(partial(track_back, backwards, tracker, guide), (key.frame for key in guide.keyframes))
            for guide in guides
        }

        def release(keep: int) -> Generator[Step, None, None]:
            while len(waiting) > keep:
                frame = waiting.popleft()
                held = (refiner.rows for refiner in refiners.values())
                rows = [each.pop(0) for each in held if each and each[0].frame == frame.index]
                results = {row.target: unpacked_result(row, frame) for row in rows}
                absent, bridged = ({row.target for row in rows if row.state == each} for each in ("absent", "bridged"))
                yield Step(behind.frame(frame.index) if images else frame, results, list(refiners), absent, bridged)

        try:
            for step in steps:
                for label, result in step.results.items():
                    row = packed_row(step.frame, label, result)
                    refiners[label].rows.append(replace(row, absent=label in step.absent))
                waiting.append(replace(step.frame, image=black))
                for label in step.results:
                    refiners[label].mend()
                yield from release(REACH)
        except (KeyboardInterrupt, InputError):  # what has been tracked is kept
            yield from release(0)
            raise
        yield from release(0)


def track_back(
    footage: Footage, lender: Tracker, guide: Guidance, row: TrackRow, frames: range
) -> Generator[TrackRow, None, None]:
    """Follow the target from `row` through earlier `frames`, as far as the caller reads."""
    key = next(key for key in reversed(guide.keyframes) if key.back_to <= row.frame)
    tracklet = Tracklet(guide.label, key, frames, tracker=restarted(lender, footage, key, row))
    with closing(footage.read(frames)) as earlier:
        for frame, results in follow_tracklets(earlier, [tracklet], lender):
            yield packed_row(frame, guide.label, results[tracklet])
