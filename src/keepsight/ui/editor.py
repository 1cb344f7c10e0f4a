"""What the user can do on the page. Each edit stops the run in progress, and is one step to undo with its own run."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from numpy.typing import ArrayLike

from keepsight.errors import InputError
from keepsight.formats.track_csv import TrackRow
from keepsight.geometry.starts import checked_start
from keepsight.media.footage import Footage
from keepsight.tracker import Tracker
from keepsight.tracks.following import Tracklet
from keepsight.tracks.targets import checked_label
from keepsight.tracks.work import WorkFile, video_facts
from keepsight.ui import planning
from keepsight.ui.runs import Run
from keepsight.ui.storage import Storage


class Editor:
    def __init__(self, footage: Footage, path: Path, trackers: Callable[[bool], Tracker]) -> None:
        """`trackers` gives the tracker with masks or without."""
        self.footage, self.video, self._trackers = footage, video_facts(footage), trackers
        self.storage = Storage(path, self.video)
        self.run: Run | None = None
        self._turn = threading.RLock()
        with self.storage.reading() as work:
            self.masks = bool(work.query("SELECT 1 FROM boxes WHERE mask IS NOT NULL LIMIT 1"))

    def close(self) -> None:
        self.stop()
        self.storage.close()

    def stop(self) -> None:
        with self._turn:
            if self.run is not None:
                self.run.stop()

    def draw(self, target: int | None, frame: int, region: ArrayLike) -> int:
        """Make a keyframe, of a new target if none is given, and track again what that puts in doubt."""
        time = self.footage.time(frame)
        box = checked_start(region, width=self.video.width, height=self.video.height).box
        with self._turn:
            with self._edit(target) as work:
                if target is None:
                    taken = set(work.labels().values())
                    numbers = map(str, itertools.count(len(taken) + 1))
                    target = work.add_target(next(label for label in numbers if label not in taken))
                stale = self._forget_around(work, target, frame)
                work.put(target, frame, TrackRow(frame, time, "", box, 1.0, True))
                for stretch in work.guidance(target).absences:
                    if frame in stretch:  # the target is back
                        work.mark(target, range(frame, stretch.stop), absent=False)
                tracklets = planning.through(work, target, frame, stale, self.video.length)
            self._start(tracklets if len(stale) > 1 or self.masks else [], stale)
        return target

    def remove_keyframe(self, target: int, frame: int) -> None:
        """What was tracked from it goes too."""
        self.footage.check_frame(frame)
        with self._edit(target) as work:
            if planning.origin_at(work, target, frame) != frame:
                raise InputError(f"frame {frame} is not a keyframe")
            work.remove_boxes(target, frame, range(self.video.length))

    def mark(self, target: int, first: int, last: int, absent: bool) -> None:
        for frame in (first, last):
            self.footage.check_frame(frame)
        with self._edit(target) as work:
            work.mark(target, range(min(first, last), max(first, last) + 1), absent=absent)

    def rename(self, target: int, label: str) -> None:
        label = checked_label(label)
        with self._edit(target) as work:
            if any(name == label and other != target for other, name in work.labels().items()):
                raise InputError(f"another target is called {label!r}")
            work.rename_target(target, label)

    def remove(self, target: int) -> None:
        with self._edit(target) as work:
            work.remove_target(target)

    def travel(self, edits: int) -> None:
        """-1 is undo and 1 is redo."""
        with self._turn:
            self.stop()
            with self.storage.writing() as work:
                work.travel(edits)
            self.run = None

    def track(self, frame: int, selected: int | None, backwards: bool) -> None:
        self.footage.check_frame(frame)
        with self._turn:
            with self._edit() as work:
                if backwards:
                    tracklets = planning.backwards(work, frame, selected)
                else:
                    tracklets = planning.forwards(work, frame, self.video.length)
                if not tracklets:
                    raise InputError(
                        f"there is nothing left to track {'backwards' if backwards else 'forwards'} from here; "
                        "draw a box to start a target or to correct one"
                    )
                self._resume(work, tracklets)
            self._start(tracklets)

    def set_masks(self, masks: bool) -> None:
        """Turning them on also outlines what has been tracked so far."""
        with self._turn:
            self.stop()
            self._trackers(masks)
            with self.storage.writing() as work:
                if tracklets := planning.without_masks(work) if masks else []:
                    work.begin_edit()
            self.masks = masks
            self._start(tracklets)

    @contextmanager
    def _edit(self, target: int | None = None) -> Iterator[WorkFile]:
        with self._turn:
            self.stop()
            with self.storage.writing() as work:
                if target is not None and target not in work.labels():
                    raise InputError("that target is no longer there")
                work.begin_edit()
                yield work

    def _forget_around(self, work: WorkFile, target: int, frame: int) -> range:
        """Remove the boxes that a new keyframe takes over, and give their frames. Other keyframes keep the rest."""
        if (origin := planning.origin_at(work, target, frame)) is None:
            return range(frame, frame + 1)
        tracked = planning.extent(work, target, origin)
        stale = range(frame if origin < frame else tracked.start, origin if origin > frame else tracked.stop)
        work.remove_boxes(target, origin, stale)
        return stale

    def _resume(self, work: WorkFile, tracklets: Sequence[Tracklet]) -> None:
        """Take over the tracklets that the last run left unfinished. Any other starts again from its keyframe."""

        def identity(tracklet: Tracklet) -> object:
            return tracklet.label, tracklet.keyframe.frame, tracklet.keyframe.target, tracklet.frames.step

        stopped = self.run.tracklets if self.run and not self.run.problem else ()
        paused = {identity(tracklet): tracklet for tracklet in stopped if tracklet.tracker}
        targets = {label: target for target, label in work.labels().items()}
        for tracklet in tracklets:
            old = paused.get(identity(tracklet))
            if (
                old
                and planning.origin_at(work, targets[tracklet.label], old.frames[old.done - 1])
                == tracklet.keyframe.frame
            ):
                tracklet.done, tracklet.tracker = old.done, old.tracker

    def _start(self, tracklets: Sequence[Tracklet], within: range | None = None) -> None:
        tracker = partial(self._trackers, self.masks)
        self.run = Run(self.footage, self.storage, tracker, tracklets, within) if tracklets else None
