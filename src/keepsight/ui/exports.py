"""Exports as the page asks for them: written in the background to a temporary file, which it then downloads."""

import dataclasses
import tempfile
import threading
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from keepsight.errors import DamagedFramesError, InputError
from keepsight.formats.exports import FORMATS
from keepsight.media.footage import Footage
from keepsight.tracks.exporting import Export
from keepsight.tracks.rendering import Style, render_video
from keepsight.tracks.saved import SavedTrack
from keepsight.tracks.work import WorkFile
from keepsight.ui.background import Background
from keepsight.ui.storage import Storage

VIDEOS = {
    "drawn": ("With the boxes drawn", Style(draw=True)),
    "blurred": ("With the targets blurred", Style(blur=True)),
    "cropped": ("Cropped to follow a target", Style(crop=True)),
}
ASPECTS = {"16:9": Fraction(16, 9), "1:1": Fraction(1), "9:16": Fraction(9, 16)}


@dataclass(frozen=True)
class Order:
    format: str  # of `FORMATS` or `VIDEOS`
    target: int | None = None  # by default, all
    images: bool = False
    aspect: str | None = None  # of a crop

    def __post_init__(self) -> None:
        if self.format not in FORMATS | VIDEOS or self.aspect not in (*ASPECTS, None):
            raise InputError("there is no such format")

    def track(self, work: WorkFile) -> SavedTrack:
        if self.target is None:
            return SavedTrack(work)
        work.check_target(self.target)
        return SavedTrack(work, [work.label(self.target)])


class Writing(Background):
    """Takes over `work`, which is a copy, so the user may go on editing."""

    def __init__(self, number: int, order: Order, footage: Footage, work: WorkFile) -> None:
        self.number, self.order, self._footage, self._copy = number, order, footage, work
        self._folder = tempfile.TemporaryDirectory(prefix="keepsight-", ignore_cleanup_errors=True)
        self.done = self.total = 0
        self.file: Path | None = None  # once it is complete
        super().__init__()

    def discard(self) -> None:
        self.stop()
        self._folder.cleanup()

    def _work(self) -> None:
        order, path = self.order, Path(self._folder.name, "export")
        with self._copy as work, self._footage.twin() as footage:
            track = order.track(work)
            if order.format in VIDEOS:
                style, path = VIDEOS[order.format][1], path.with_suffix(".mp4")
                if style.crop and order.aspect:
                    style = dataclasses.replace(style, aspect=ASPECTS[order.aspect])
                try:
                    render_video(footage, track, path, style, progress=self._report)
                except DamagedFramesError as error:  # the video is complete all the same
                    self.problem = str(error)
            else:
                export = Export(track, order.format, footage if order.images else None, self._report)
                path = path.with_suffix(Path(export.single_name).suffix if export.single_name else ".zip")
                with path.open("wb") as file:
                    export.write(file, as_zip=not export.single_name)
        self.file = path

    def _report(self, done: int, total: int) -> None:
        self.done, self.total = done, total
        self._end_if_stopped()


class Exporter:
    """One export at a time. Its file stays until the next."""

    def __init__(self, footage: Footage, storage: Storage) -> None:
        self._footage, self._storage, self._lock, self._count = footage, storage, threading.RLock(), 0
        self.latest: Writing | None = None

    def start(self, order: Order) -> None:
        with self._lock:
            if self.latest and self.latest.active:
                raise InputError("another export is being written; wait for it, or cancel it")
            self.close()
            self._count += 1
            self.latest = Writing(self._count, order, self._footage, self._storage.snapshot())

    def close(self) -> None:
        """This cancels too."""
        with self._lock:
            if self.latest:
                self.latest.discard()
            self.latest = None
