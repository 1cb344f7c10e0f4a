"""Tracking in the background, while the page watches."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import closing

from keepsight.errors import KeepsightError
from keepsight.media.footage import Footage
from keepsight.media.frames import Frame
from keepsight.media.threads import ReadAhead
from keepsight.tracker import Tracker
from keepsight.tracks.following import Tracklet, follow_tracklets
from keepsight.tracks.keyframes import read_spans, spans_of
from keepsight.tracks.work import packed_row
from keepsight.ui.storage import Storage


class Run:
    """Starts at once: first the forward tracklets, then the backward ones. With `within`, they pause at its ends."""

    def __init__(
        self,
        footage: Footage,
        storage: Storage,
        tracker: Callable[[], Tracker],
        tracklets: Sequence[Tracklet],
        within: range | None = None,
    ) -> None:
        self._footage, self._storage, self._tracker, self.tracklets = footage, storage, tracker, tracklets
        self._within = within or range(footage.length)
        self.latest: Frame | None = None
        self.problem: str | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._work, name="keepsight-track", daemon=True)
        self._thread.start()

    @property
    def active(self) -> bool:
        return self._thread.is_alive()

    def wait(self) -> None:
        self._thread.join()

    def stop(self) -> None:
        self._stopped.set()
        self.wait()

    def _work(self) -> None:
        try:
            try:
                for step in (1, -1):
                    self._follow([tracklet for tracklet in self.tracklets if tracklet.frames.step == step])
            finally:
                self._storage.commit()
        except Exception as error:
            if not isinstance(error, KeepsightError | OSError):
                logging.getLogger(__name__).exception("tracking failed")
            self.problem = str(error) or type(error).__name__

    def _follow(self, tracklets: list[Tracklet]) -> None:
        if not tracklets or self._stopped.is_set():
            return
        with self._storage.reading() as work:
            targets = {label: target for target, label in work.labels().items()}
        low, high = self._within.start - 1, self._within.stop
        spans = [range(span.start, min(max(span.stop, low), high), span.step) for span in spans_of(tracklets)]
        with closing(ReadAhead(read_spans(self._footage, spans))) as frames:
            for frame, results in follow_tracklets(frames, tracklets, self._tracker()):
                rows = [
                    (tracklet.keyframe.frame, packed_row(frame, tracklet.label, result))
                    for tracklet, result in results.items()
                ]
                with self._storage.writing(hurried=True) as work:
                    for origin, row in rows:
                        work.put(targets[row.target], origin, row)
                self.latest = frame
                if self._stopped.is_set():
                    return
