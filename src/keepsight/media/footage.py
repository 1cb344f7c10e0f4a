"""A video file or a folder of frames, read in any order. Frames equal those of `open_source`."""

import copy
import hashlib
import os
from collections.abc import Generator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

import numpy as np

from keepsight.errors import DamagedFramesError, InputError
from keepsight.media.containers import url_scheme, without_secrets
from keepsight.media.frames import NO_PICTURE, Frame
from keepsight.media.image_sequences import ImageSequence
from keepsight.media.indexing import UNKNOWN, FrameIndex, Progress, index_video
from keepsight.media.seeking import Seeker
from keepsight.media.sources import Source, check_same_size, damage_text, open_reader

BACKWARD_BUFFER_BYTES = 192 * 2**20
_BACKWARD_BUFFER_FRAMES = 64  # more would only delay the first frame
_SAMPLES, _SAMPLE_BYTES = 16, 2**16


def fingerprint(files: list[Path]) -> str:
    """Tells a video, or its images, from other footage under any name, without reading all of it."""
    sizes = [file.stat().st_size for file in files]
    digest = hashlib.sha256(repr(sizes).encode())
    for share in np.arange(_SAMPLES) / _SAMPLES if files else ():
        place = int(share * len(files))
        with files[place].open("rb") as file:
            file.seek(int(share * sizes[place]))
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


class Footage(AbstractContextManager["Footage"]):
    """For one thread at a time; `twin` gives another its own. Use it in a `with` block.

    A video that is cut short ends there, and `damage` then says where and why. A damaged frame has a placeholder.
    """

    def __init__(self, source: str | os.PathLike[str], fps: float | None = None, progress: Progress = iter) -> None:
        """`fps` is as for `open_source`. `progress` wraps the frames of a file that must be decoded to be indexed."""
        self.path = path = Path(source)
        if not (path.is_file() or path.is_dir()):
            name = without_secrets(str(source)) if url_scheme(str(source)) else source
            raise InputError(f"{name}: no such file or folder; a camera or a stream must be recorded first")
        self._reader = reader = open_reader(path, fps)
        with Source(reader, 0, None, ahead=False) as frames:
            self.height, self.width = next(iter(frames)).image.shape[:2]
            self.playback = frames.playback
        self._frames = reader if isinstance(reader, ImageSequence) else index_video(path, self.playback, progress)
        self._seeker: Seeker | None = None
        self.damage = self._frames.cut
        self._damaged: set[int] = set()  # those met so far, by any twin
        if isinstance(self._frames, FrameIndex):
            self.length = len(self._frames.marks)
            self._damaged.update(np.flatnonzero(self._frames.marks == UNKNOWN).tolist())
        else:
            self.length = self._frames.length

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._seeker is not None:
            self._seeker.close()
        if isinstance(self._frames, ImageSequence):
            self._frames.close()
        self._seeker = None

    def twin(self) -> Self:
        twin = copy.copy(self)
        twin._seeker, twin._frames = None, copy.copy(self._frames)
        return twin

    def check_frame(self, number: int) -> None:
        if not 0 <= number < self.length:
            raise InputError(f"there is no frame {number}; {self.damage or f'{self.path} has 0 to {self.length - 1}'}")

    def damage_in(self, numbers: range) -> str | None:
        """What is known to be wrong with these frames. Most damage shows only once a frame has been read."""
        damaged = [number for number in self._damaged.copy() if number in numbers]
        cut = self.damage if numbers and max(numbers[0], numbers[-1]) >= self.length - 1 else None
        return "; ".join(filter(None, (damage_text(self._reader, damaged) if damaged else None, cut))) or None

    def check_read(self, numbers: range) -> None:
        """Raise what a `Source` does after giving these frames. To have met a cut, they must run past the last."""
        if self.damage and numbers and max(numbers[0], numbers[-1]) >= self.length:
            raise InputError(self.damage_in(numbers))
        if damaged := [number for number in self._damaged.copy() if number in numbers]:
            raise DamagedFramesError(damage_text(self._reader, damaged))

    def time(self, number: int) -> float:
        """In seconds since frame 0."""
        self.check_frame(number)
        return float(self._frames.times[number]) if isinstance(self._frames, FrameIndex) else self._frames.time(number)

    def frame(self, number: int) -> Frame:
        time = self.time(number)
        if isinstance(self._frames, FrameIndex):
            self._seeker = self._seeker or Seeker(self.path, self._frames)
            image, duration = self._seeker.image(number), float(self._frames.durations[number])
            frame = Frame(number, time, NO_PICTURE if image is None else image, duration, damaged=image is None)
        else:
            frame = self._frames.frame(number)
        if frame.damaged:
            self._damaged.add(number)
            return frame.with_placeholder(self.height, self.width)
        check_same_size(self.path, frame, (self.height, self.width))
        return frame

    def read(self, numbers: range) -> Generator[Frame, None, None]:
        """The range may run backwards. A video is then decoded forwards in pieces of bounded size."""
        if numbers.step > 0 or self.path.is_dir():
            yield from map(self.frame, numbers)
            return
        piece = min(max(BACKWARD_BUFFER_BYTES // (3 * self.width * self.height), 1), _BACKWARD_BUFFER_FRAMES)
        for start in range(0, len(numbers), piece):
            frames = [self.frame(number) for number in reversed(numbers[start : start + piece])]
            while frames:
                yield frames.pop()

    def fingerprint(self) -> str:
        return fingerprint(self._frames.paths if isinstance(self._frames, ImageSequence) else [self.path])
