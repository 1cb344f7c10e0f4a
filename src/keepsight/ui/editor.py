"""What the user can do on the page. Each edit is one step to undo, together with what it makes the tracker do.

What is left to track is stored with the edit. So an edit may halt the run and start another from what is left.
"""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from numpy.typing import ArrayLike

from keepsight.errors import InputError
from keepsight.formats.track_csv import TrackRow
from keepsight.geometry.starts import checked_start
from keepsight.media.footage import Footage
from keepsight.stretches import in_words
from keepsight.tracker import Tracker
from keepsight.tracks.targets import checked_label
from keepsight.tracks.work import WorkFile, video_facts
from keepsight.ui.doubts import find_changes
from keepsight.ui.planning import Pass, Plan
from keepsight.ui.runs import Run
from keepsight.ui.storage import Storage

MAX_PAUSED = 64  # trackers kept from before the last run


class Editor:
    def __init__(self, footage: Footage, path: Path, trackers: Callable[[bool], Tracker]) -> None:
        """`trackers` gives the tracker with masks or without."""
        self.footage, self.video, self._trackers = footage, video_facts(footage), trackers
        self.storage = Storage(path, self.video)
        self.run: Run | None = None
        self._paused: dict[object, Pass] = {}
        self._turn = threading.RLock()
        with self.storage.writing() as work:
            find_changes(work)

    def close(self) -> None:
        with self._turn:
            self._halt()
            self.storage.close()

    @contextmanager
    def between_edits(self) -> Iterator[Run | None]:
        """Gives the latest run. During an edit it would seem to have ended."""
        with self._turn:
            yield self.run

    def stop(self) -> None:
        """What had been tracked before an edit, and masks, stay to be done. The rest of the run is given up."""
        with self._turn:
            if (run := self._halt()) and run.passes:
                with self.storage.writing() as work, work.amending(run.edit):
                    work.drop_optional_goals()

    def draw(self, target: int | None, frame: int, region: ArrayLike) -> int:
        """Make a keyframe, of a new target if none is given, and track again what that puts in doubt."""
        time = self.footage.time(frame)
        box = checked_start(region, width=self.video.width, height=self.video.height).box
        with self._replanning(lambda each: (each.target, each.keyframe.frame) == (target, frame), target) as work:
            if target is None:
                taken = set(work.labels().values())
                numbers = map(str, itertools.count(len(taken) + 1))
                target = work.add_target(next(label for label in numbers if label not in taken))
            work.set_goals(target, Plan(work, target).make_room(frame))
            work.put(target, frame, TrackRow(frame, time, "", box, 1.0, True))
            for stretch in work.absences(target):
                if frame in stretch:  # the target is back
                    work.mark(target, range(frame, stretch.stop), absent=False)
        return target

    def keep(self, target: int, frame: int) -> None:
        """Make a keyframe of a tracked box."""
        self.footage.check_frame(frame)
        with self._turn:
            with self.storage.reading() as work:
                work.check_target(target)
                seen = [entry.row.box for entry in work.entries([target], range(frame, frame + 1)) if entry.row.visible]
            if not seen:
                raise InputError(f"the target has no sure box in frame {frame} to keep; draw one")
            self.draw(target, frame, seen[0])

    def remove_keyframe(self, target: int, frame: int) -> None:
        """What was tracked from it goes too."""
        self.footage.check_frame(frame)
        with self._replanning(target=target) as work:
            if work.origin_at(target, frame) != frame:
                raise InputError(f"frame {frame} is not a keyframe")
            work.set_goals(target, [goal for goal in Plan(work, target).open_goals() if goal.origin != frame])
            work.remove_boxes(target, frame, range(self.video.length))

    def remove(self, target: int) -> None:
        with self._replanning(target=target) as work:
            work.remove_target(target)

    def track(self, frame: int, selected: int | None, backwards: bool) -> None:
        self.footage.check_frame(frame)

        def is_meant(each: Pass) -> bool:
            return each.frames.step < 0 if backwards else each.frames.step > 0 and each.until >= frame

        with self._replanning(is_meant) as work:
            for target in work.labels():
                plan = Plan(work, target)
                new = plan.backwards(frame, replacing=target == selected) if backwards else plan.forwards(frame)
                work.set_goals(target, plan.open_goals() + new)
            if not any(map(is_meant, _passes(work))):
                raise InputError(_nothing_to_track(work, backwards))

    def set_masks(self, masks: bool) -> None:
        """Turning them on also outlines what has been tracked so far."""
        self._trackers(masks)
        with self._replanning(lambda _: masks) as work:
            work.want_masks(masks)
            self._paused.clear()

    def go_on(self, *, checks: bool = False) -> None:
        """Do all that is unfinished. With `checks`, then follow the tracks the other way."""
        with self._turn:
            self._halt()
            with self.storage.writing() as work:
                if passes := _passes(work):
                    work.drop_redo()
            self._start(passes, checks)

    def mark(self, target: int, first: int, last: int, absent: bool) -> None:
        for frame in (first, last):
            self.footage.check_frame(frame)
        with self._editing(target) as work:
            work.mark(target, range(min(first, last), max(first, last) + 1), absent=absent)

    def rename(self, target: int, label: str) -> None:
        label = checked_label(label)
        with self._editing(target) as work:
            if any(name == label and other != target for other, name in work.labels().items()):
                raise InputError(f"another target is called {label!r}")
            work.rename_target(target, label)

    def classify(self, target: int, name: str) -> None:
        """With an empty name, it has no class."""
        with self._editing(target) as work:
            work.set_class(target, checked_label(name) if name.strip() else None)

    def set_doubt_level(self, percent: int) -> None:
        """It is kept with the work, but is no edit."""
        if not 0 <= percent <= 100:
            raise InputError(f"a level of doubt is from 0 to 100; got {percent}")
        with self.storage.writing() as work:
            work.query("UPDATE preferences SET doubt_level = ?", percent)

    def travel(self, edits: int) -> None:
        """-1 is undo and 1 is redo. A run goes on through the edits that were made beside it."""
        with self._turn:
            with self.storage.reading() as work:
                is_beside = self.run and self.run.active and self.run.passes and work.head() + edits >= self.run.edit
            if not is_beside:
                self._halt()
                self._paused.clear()
            with self.storage.writing() as work:
                work.travel(edits)

    @contextmanager
    def _editing(self, target: int | None) -> Iterator[WorkFile]:
        """By itself, for an edit that changes no box and no goal. A run goes on beside it."""
        with self._turn, self.storage.writing() as work:
            if target is not None:
                work.check_target(target)
            work.begin_edit()
            yield work

    @contextmanager
    def _replanning(
        self, is_meant: Callable[[Pass], bool] = lambda _: False, target: int | None = None
    ) -> Iterator[WorkFile]:
        """Afterwards, the passes run that the edit means, or all if a run was going on. That one outlasts a refusal."""
        with self._turn:
            halted, is_made = self._halt(), False
            was_tracking, was_checking = (bool(halted.passes), halted.checks) if halted else (False, False)
            try:
                with self._editing(target) as work:
                    yield work
                is_made = True
            finally:
                with self.storage.reading() as work:
                    passes = [each for each in _passes(work) if was_tracking or (is_made and is_meant(each))]
                self._start(passes, was_checking)

    def _halt(self) -> Run | None:
        """Gives the run, if it was still going. Its trackers are kept."""
        if (run := self.run) is None:
            return None
        was_active = run.active
        run.stop()
        paused = {each.identity: each for each in run.passes if each.tracker and not run.problem}
        self._paused = dict(list(self._paused.items())[-MAX_PAUSED:]) | paused
        self.run = None
        return run if was_active else None

    def _start(self, passes: list[Pass], checks: bool) -> None:
        """A pass takes over the tracker that paused in it. Any other starts again from its keyframe."""
        with self.storage.reading() as work:
            for each in passes:
                old = self._paused.pop(each.identity, None)
                if old and work.origin_at(each.target, old.frames[old.done - 1]) == each.keyframe.frame:
                    each.done, each.tracker, each.changes = old.done, old.tracker, old.changes
        self.run = Run(self.footage, self.storage, self._trackers, passes, checks) if passes or checks else None


def _passes(work: WorkFile) -> list[Pass]:
    return [each for target in work.labels() for each in Plan(work, target).passes()]


def _nothing_to_track(work: WorkFile, backwards: bool) -> str:
    way = "backwards" if backwards else "forwards"
    for target, label in work.labels().items():
        if stretches := work.untracked(target):
            where = f"{label!r} is not tracked in {in_words(stretches)}"
            return f"{where}, but tracking {way} from here does not lead there; go there first, or track the other way"
    return f"there is nothing left to track {way}; draw a box to start a target or to correct one"
