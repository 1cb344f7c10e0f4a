"""Tracking in the background."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, TypeVar

from keepsight.media.footage import Footage
from keepsight.media.frames import Frame
from keepsight.media.threads import ReadAhead
from keepsight.methods.base import Result
from keepsight.tracker import Tracker
from keepsight.tracks.following import Tracklet, follow_tracklets
from keepsight.tracks.keyframes import read_spans, spans_of
from keepsight.tracks.work import packed_row
from keepsight.ui.background import Background
from keepsight.ui.checking import Check, due_checks
from keepsight.ui.planning import Pass
from keepsight.ui.storage import Storage

Kind = TypeVar("Kind", bound=Tracklet)


class Run(Background):
    """First the forward passes, then the backward ones, and then, if it `checks`, the backward check.

    Its boxes belong to the edit at which it began, so they outlast the undoing of a later rename or absence.
    """

    def __init__(
        self,
        footage: Footage,
        storage: Storage,
        tracker: Callable[[bool], Tracker],
        passes: Sequence[Pass],
        checks: bool,
    ) -> None:
        """`tracker` gives one with masks or without."""
        self._footage, self._storage, self._tracker = footage, storage, tracker
        self.passes, self.checks = passes, checks
        with storage.reading() as work:
            self.edit, self._masks = work.head(), work.wants_masks()
        self.activity = "tracking" if passes else "checking"
        self.latest: Frame | None = None
        super().__init__()

    def _work(self) -> None:
        try:
            self._follow(self.passes, self._masks, self._store)
            if self.checks:
                self.activity = "checking"
                with self._storage.reading() as work:
                    checks = due_checks(work)
                self._follow(checks, False, self._compare)
        finally:
            self._storage.commit()

    def _follow(self, tracklets: Sequence[Kind], masks: bool, use: Callable[[Frame, dict[Any, Result]], None]) -> None:
        for step in (1, -1):
            self._end_if_stopped()
            if chosen := [tracklet for tracklet in tracklets if tracklet.frames.step == step]:
                with closing(ReadAhead(read_spans(self._footage, spans_of(chosen)))) as frames:
                    for frame, results in follow_tracklets(frames, chosen, self._tracker(masks)):
                        use(frame, results)
                        self.latest = frame
                        self._end_if_stopped()

    def _store(self, frame: Frame, results: dict[Pass, Result]) -> None:
        rows = []
        for each, result in results.items():
            doubt = each.changes.sudden(result.box, frame.image) if result.visible else ""
            rows.append((each, packed_row(frame, "", result), doubt))
        with self._storage.writing(hurried=True) as work, work.amending(self.edit):
            for each, row, doubt in rows:
                if not work.holds(each.target, each.keyframe.frame, row):  # as it does on the way back to a pause
                    work.put(each.target, each.keyframe.frame, row, doubt)

    def _compare(self, frame: Frame, results: dict[Check, Result]) -> None:
        for check, result in results.items():
            check.compare(self._storage, frame, result)
