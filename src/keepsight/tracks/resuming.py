"""Going on from the rows that an interrupted run left."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from keepsight.errors import InputError
from keepsight.formats.drafts import unfinished
from keepsight.formats.locks import lock
from keepsight.formats.track_csv import TrackRow, TrackWriter, read_track
from keepsight.geometry.starts import checked_start
from keepsight.media.footage import Footage
from keepsight.media.images import read_labels
from keepsight.tracker import Tracker
from keepsight.tracks.following import Keyframe
from keepsight.tracks.keyframes import Guidance
from keepsight.tracks.recording import Outputs, mask_path

_MASKS_BEHIND = 8  # frames; a thread writes the masks, so a kill finds them a little behind the rows


class Kept(NamedTuple):
    stop: int  # the first frame that is still to do
    last_seen: dict[str, TrackRow]  # by label
    size: int = 0  # of the CSV up to there, in bytes


def restarted(lender: Tracker, footage: Footage, key: Keyframe, row: TrackRow | None) -> Tracker:
    """A tracker that knows its target from the user's box, and stands where `row` saw it."""
    key.start(tracker := lender.spawn(), footage.frame(key.frame))
    if row is not None and row.frame != key.frame:
        image = footage.frame(row.frame).image
        with suppress(InputError):  # some trackers see a target outside the frame, where none can start
            tracker.correct(image, row.box)
    return tracker


def keep_whole_frames(outputs: Outputs, footage: Footage, guides: Sequence[Guidance]) -> Kept:
    """Cut the unfinished CSV back to its last whole frame. One of another run is refused, and left as it is."""
    assert outputs.csv is not None
    first = min(guide.keyframes[0].back_to for guide in guides)
    with (path := unfinished(outputs.csv)).open("r+b") as file:
        lock(file)
        try:
            kept = _read_kept(file, path, outputs.rotated, footage, guides, first, math.inf)
            if outputs.masks and (stop := _masks_stop(unfinished(outputs.masks), first, kept.stop)) < kept.stop:
                kept = _read_kept(file, path, outputs.rotated, footage, guides, first, stop)
        except InputError as error:
            raise InputError(f"cannot resume: {error}; repeat the options that wrote it, or delete it") from None
        file.truncate(kept.size)
    return kept


def _read_kept(
    file: IO[bytes], path: Path, rotated: bool, footage: Footage, guides: Sequence[Guidance], first: int, stop: float
) -> Kept:
    TrackWriter(header := io.BytesIO(), rotated=rotated, pixel_aspect=float(footage.playback.pixel_aspect))
    file.seek(0)
    if not header.getvalue().startswith(file.readline(4096)):
        raise InputError(f"{path} has other columns than this run writes")
    size = {"width": footage.width, "height": footage.height}
    boxes = {
        (guide.label, key.frame): checked_start(key.target.region_in(**size), **size).box
        for guide in guides
        for key in guide.keyframes
    }
    kept, seen = Kept(first, {}), {}
    with closing(read_track(path)) as rows:
        for (frame, label, ends_frame), line in zip(_order(guides, first), file, strict=False):
            if not line.endswith(b"\n") or frame >= stop:
                break
            row = next(rows) if line.startswith(b"%d," % frame) else None
            if row is None or row.target != label:
                raise InputError(f"{path} lacks the row of {label!r} in frame {frame}")
            if row.frame_size != (footage.width, footage.height) or abs(row.time - footage.time(frame)) > 1e-5:
                raise InputError(f"{path} is of another video or frame rate")
            if (label, frame) in boxes and not np.allclose(row.box, boxes[label, frame], rtol=0, atol=0.001):
                raise InputError(f"{path} has another box for {label!r} in frame {frame}")
            if row.state == "seen":
                seen[label] = row
            if ends_frame:
                kept = Kept(frame + 1, dict(seen), file.tell())
    return kept


def _order(guides: Sequence[Guidance], first: int) -> Iterator[tuple[int, str, bool]]:
    """The frame and the label of each row of a run, and whether it is the frame's last."""
    for frame in count(first):
        labels = [guide.label for guide in guides if guide.keyframes[0].back_to <= frame]
        yield from ((frame, label, label == labels[-1]) for label in labels)


def _masks_stop(folder: Path, first: int, stop: int) -> int:
    """The frame after the last whole mask."""
    for frame in range(stop, first, -1)[:_MASKS_BEHIND]:
        with suppress(InputError):
            read_labels(mask_path(folder, frame - 1))
            return frame
    if stop - first > _MASKS_BEHIND:
        raise InputError(f"{folder} lacks the masks of the frames before {stop}")
    return first
