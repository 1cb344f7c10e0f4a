"""One way to read video files, folders of frames, cameras and streams."""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, closing
from datetime import timedelta
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TypeAlias

from keepsight.errors import DamagedFramesError, InputError
from keepsight.media import containers
from keepsight.media.decoding import VideoReader
from keepsight.media.frames import Frame, Playback, Reader, damaged_frames_text
from keepsight.media.image_sequences import ImageSequence
from keepsight.media.images import list_frames, list_images
from keepsight.media.indexing import find_shortcut
from keepsight.media.live import LiveReader
from keepsight.media.moments import SLACK, Position, position_text
from keepsight.media.threads import ReadAhead

Location: TypeAlias = str | os.PathLike[str] | int

_STACK_SUFFIXES = (".tif", ".tiff", ".webp")  # FFmpeg would read their first page only


class Source(AbstractContextManager["Source"]):
    """Frames of one size, to be iterated once. Use it in a `with` block."""

    def __init__(self, reader: Reader, start: int, end: Position | None, ahead: bool) -> None:
        self._reader, self._start, self._end, self._ahead = reader, start, end, ahead
        self._frames: Generator[Frame, None, None] | ReadAhead[Frame] | None = None
        self.name, self.live = reader.name, reader.live

    @property
    def playback(self) -> Playback:
        return self._reader.playback

    @property
    def length(self) -> int | None:
        """How many frames to expect. Files can be wrong about it, so it is good for a progress bar only."""
        end, rate = self._end, self.playback.rate * self.playback.slowdown
        end = int(end.total_seconds() * rate) if isinstance(end, timedelta) else end
        stops = [stop for stop in (self._reader.length, None if end is None else end + 1) if stop]
        return max(min(stops) - self._start, 0) if stops and not self.live else None

    def __iter__(self) -> Iterator[Frame]:
        if self._frames is None:
            self._frames = ReadAhead(self._read(), drop=self.live) if self._ahead or self.live else self._read()
        return self._frames

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.live:
            self._reader.close()  # or it would go on reconnecting
        if self._frames is not None:
            self._frames.close()
        if not isinstance(self._frames, ReadAhead):  # a thread closes the reader itself, never in mid-read
            self._reader.close()

    def _read(self) -> Generator[Frame, None, None]:
        shape = None
        waiting: list[Frame] = []  # a damaged frame takes its size from a good one
        damaged: list[int] = []
        try:
            with closing(self._reader), closing(self._span()) as frames:
                for frame in frames:
                    if frame.damaged:
                        waiting.append(frame)
                        damaged.append(frame.index)
                    else:
                        shape = shape or frame.image.shape[:2]
                        check_same_size(self.name, frame, shape)
                    while waiting and shape:
                        yield waiting.pop(0).with_placeholder(*shape)
                    if not frame.damaged:
                        yield frame
        except InputError as error:
            if not damaged:
                raise
            raise InputError(f"{error}; before that, {damaged_frames_text(damaged)}") from None
        if damaged:
            raise (DamagedFramesError if shape else InputError)(damage_text(self._reader, damaged))
        if shape is None:
            problem = f"ends before frame {self._start}" if self._start else "has no frame that can be decoded"
            raise InputError(f"{self.name}: {problem}")

    def _span(self) -> Generator[Frame, None, None]:
        with closing(self._reader.read(self._start)) as frames:
            for frame in frames:
                if isinstance(self._end, timedelta) and frame.time > self._end.total_seconds() + SLACK:
                    if frame.index == self._start:
                        raise _out_of_order(self._start, self._end)
                    return
                yield frame
                if frame.index == self._end:
                    return


def open_source(
    source: Location, *, start: Position = 0, end: Position | None = None, fps: float | None = None, ahead: bool = False
) -> Source:
    """Open a video file, a folder of frames, a stack of images in one file, a camera's number or a stream's URL.

    Iterating gives `Frame`s. If some were damaged, it raises `DamagedFramesError` after the last; if the source is cut
    short, `InputError`. A live source gives its first frame and from then on always its newest.

    Args:
        start, end: the first and the last frame wanted, each as its number or a time at which it is on the screen.
        fps: the rate at which the frames were taken, in place of a file's own or the 30 of a folder.
        ahead: decode in a thread, a few frames ahead.
    """
    first = frame_number(source, start, fps)
    if first < 0 or (isinstance(end, int) and end < first):
        raise _out_of_order(start, end)
    return Source(open_reader(source, fps), first, end, ahead)


def frame_number(source: Location, position: Position, fps: float | None = None) -> int:
    """The frame that is on the screen at a time. Past the end, that is the number after the last frame's."""
    if not isinstance(position, timedelta):
        return position
    if position <= timedelta(0):
        return -(position < timedelta(0))
    if (path := Path(str(source))).is_fifo():
        raise InputError(f"{path}: a pipe cannot be searched for a time; give the frame's number")
    with closing(open_reader(source, fps)) as reader:
        return reader.number_at(position.total_seconds())


def check_same_size(name: object, frame: Frame, shape: tuple[int, ...]) -> None:
    if (own := frame.image.shape[:2]) != shape:
        change = f"from {shape[1]}x{shape[0]} to {own[1]}x{own[0]}"
        raise InputError(f"{name}: the size changes {change} at frame {frame.index}")


def damage_text(reader: Reader, numbers: list[int]) -> str:
    file = reader.file_of(min(numbers)) if isinstance(reader, ImageSequence) else reader.name
    where = "" if str(file) == reader.name else f" ({'from ' * (len(numbers) > 1)}{Path(file).name})"
    return f"{reader.name}: {damaged_frames_text(numbers)}{where}"


def source_paths(source: str | os.PathLike[str]) -> list[Path]:
    """The files and the folder that a source is made of, which no output may replace."""
    path = Path(source)
    if containers.url_scheme(str(source)) or not path.exists():
        return []
    return [path, *list_images(path)] if path.is_dir() else [path]


def open_reader(source: Location, fps: float | None = None) -> Reader:
    if not isinstance(source, str | os.PathLike | int) or source == "":
        got = repr(source) if isinstance(source, str) else type(source).__name__
        raise InputError(f"a source is a file, a folder, a camera's number or a URL; got {got}")
    if fps is not None and not 0.001 <= fps <= 1e6:
        raise InputError(f"the frame rate must be from 0.001 to 1000000, not {fps:g}")
    rate = None if fps is None else Fraction(fps).limit_denominator(1001)
    text = str(source) if isinstance(source, int) else os.fspath(source)
    if scheme := containers.url_scheme(text):
        name, container = containers.without_secrets(text), containers.open_url(text)
        # A file on a web server waits for us, so none of its frames need be dropped.
        if scheme not in containers.PACED_SCHEMES and (container.duration or container.size):
            return VideoReader(container, name, rate=rate)
        return _without_rate(LiveReader(container, name, partial(containers.open_url, text)), rate)
    path = Path(text)
    numbered = isinstance(source, int) or (isinstance(source, str) and text.isdecimal() and not path.exists())
    if numbered or re.fullmatch(r"/dev/video\d+", text := os.path.realpath(path)):
        connect = partial(containers.open_camera, number := int(text.removeprefix("/dev/video")))
        return _without_rate(LiveReader(connect(), f"camera {number}", connect), rate)
    if path.is_dir() or (path.is_file() and path.suffix.lower() in _STACK_SUFFIXES):
        return ImageSequence(path, list_frames(path) if path.is_dir() else [path], rate)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_file():
        return VideoReader(containers.open_file(path), str(path), rate=rate)
    shortcut_to = partial(find_shortcut, path)
    return VideoReader(containers.open_file(path), str(path), path=path, rate=rate, shortcut_to=shortcut_to)


def _without_rate(reader: LiveReader, rate: Fraction | None) -> LiveReader:
    if rate is not None:
        reader.close()
        raise InputError(f"{reader.name}: a live source has its own times, so it takes no frame rate")
    return reader


def _out_of_order(start: Position, end: Position | None) -> InputError:
    got = f"start {position_text(start)}, end {position_text(end)}"
    return InputError(f"frames count from 0, and the end cannot be before the start; got {got}")
