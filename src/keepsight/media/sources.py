"""One way to read video files, folders of frames, cameras and streams."""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Self, TypeAlias

from keepsight.errors import InputError
from keepsight.media import containers
from keepsight.media.decoding import VideoReader
from keepsight.media.folders import FolderReader
from keepsight.media.frames import DEFAULT_RATE, Frame, Playback, Reader
from keepsight.media.images import list_images
from keepsight.media.threads import ReadAhead

Location: TypeAlias = str | os.PathLike[str] | int


class Source:
    """Frames of one size, to be iterated once. Use it in a `with` block."""

    def __init__(self, reader: Reader, start: int, end: int | None, ahead: bool) -> None:
        self._reader, self._start, self._end, self._ahead = reader, start, end, ahead
        self._frames: Generator[Frame, None, None] | ReadAhead[Frame] | None = None
        self.name, self.live = reader.name, reader.live

    @property
    def playback(self) -> Playback:
        return self._reader.playback

    @property
    def length(self) -> int | None:
        """How many frames to expect. Files can be wrong about it, so it is good for a progress bar only."""
        stops = [stop for stop in (self._reader.length, None if self._end is None else self._end + 1) if stop]
        return max(min(stops) - self._start, 0) if stops and not self.live else None

    def __iter__(self) -> Iterator[Frame]:
        if self._frames is None:
            self._frames = ReadAhead(self._read(), drop=self.live) if self._ahead or self.live else self._read()
        return self._frames

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._frames is not None:
            self._frames.close()
        if not isinstance(self._frames, ReadAhead):  # a thread closes the reader itself, never in mid-read
            self._reader.close()

    def _read(self) -> Generator[Frame, None, None]:
        size = None
        with closing(self._reader), closing(self._reader.read(self._start)) as frames:
            for frame in frames:
                this_size = "{1}x{0}".format(*frame.image.shape)
                size = size or this_size
                if this_size != size:
                    raise InputError(f"{self.name}: the size changes from {size} to {this_size} at frame {frame.index}")
                yield frame
                if frame.index == self._end:
                    return
        if size is None:
            problem = f"ends before frame {self._start}" if self._start else "has no frame that can be decoded"
            raise InputError(f"{self.name}: {problem}")


def open_source(
    source: Location, *, start: int = 0, end: int | None = None, fps: float | None = None, ahead: bool = False
) -> Source:
    """Open a video file, a folder of frames, a camera's number or a stream's URL.

    Iterating gives `Frame`s, and raises `InputError` after the last good one if the source is damaged. A live source
    gives its first frame and from then on always its newest.

    Args:
        start, end: the numbers of the first and the last frame wanted.
        fps: the frame rate of a folder, 30 by default.
        ahead: decode in a thread, a few frames ahead.
    """
    if start < 0 or (end is not None and end < start):
        raise InputError(f"frames count from 0, and the end cannot be before the start; got start {start}, end {end}")
    if fps is not None and not os.path.isdir(str(source)):  # noqa: PTH112
        raise InputError("a frame rate can be given only for a folder of frames; other sources have their own times")
    if fps is not None and not 0.001 <= fps <= 1e6:
        raise InputError(f"the frame rate must be from 0.001 to 1000000, not {fps:g}")
    rate = DEFAULT_RATE if fps is None else Fraction(fps).limit_denominator(1001)
    return Source(_open_reader(source, rate), start, end, ahead)


def source_paths(source: str | os.PathLike[str]) -> list[Path]:
    """The files and the folder that a source is made of, which no output may replace."""
    path = Path(source)
    if containers.url_scheme(str(source)) or not path.exists():
        return []
    return [path, *list_images(path)] if path.is_dir() else [path]


def _open_reader(source: Location, folder_rate: Fraction) -> Reader:
    if not isinstance(source, str | os.PathLike | int) or source == "":
        got = repr(source) if isinstance(source, str) else type(source).__name__
        raise InputError(f"a source is a file, a folder, a camera's number or a URL; got {got}")
    text = str(source) if isinstance(source, int) else os.fspath(source)
    if scheme := containers.url_scheme(text):
        container = containers.open_url(text)
        # A file on a web server waits for us, so none of its frames need be dropped.
        live = scheme in containers.PACED_SCHEMES or not (container.duration or container.size)
        return VideoReader(container, containers.without_secrets(text), live=live)
    path = Path(text)
    numbered = isinstance(source, int) or (isinstance(source, str) and text.isdecimal() and not path.exists())
    if numbered or re.fullmatch(r"/dev/video\d+", text := os.path.realpath(path)):
        number = int(text.removeprefix("/dev/video"))
        return VideoReader(containers.open_camera(number), f"camera {number}", live=True)
    if path.is_dir():
        return FolderReader(path, folder_rate)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    return VideoReader(containers.open_file(path), str(path), path=path if path.is_file() else None)
