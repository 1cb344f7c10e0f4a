"""A video file or a folder of frames, read in any order. Frames equal those of `open_source`."""

import copy
import hashlib
import os
from collections.abc import Generator
from pathlib import Path
from typing import Self

import numpy as np

from keepsight.arrays import Image
from keepsight.errors import InputError
from keepsight.media.containers import url_scheme, without_secrets
from keepsight.media.frames import Frame
from keepsight.media.images import list_images, read_image
from keepsight.media.indexing import Progress, index_video
from keepsight.media.seeking import Seeker
from keepsight.media.sources import open_source

BACKWARD_BUFFER_BYTES = 192 * 2**20
_BACKWARD_BUFFER_FRAMES = 64  # more would only delay the first frame
_SAMPLES, _SAMPLE_BYTES = 16, 2**16


class Footage:
    """For one thread at a time; `twin` gives another its own. Use it in a `with` block.

    A damaged video ends at the damage, and `damage` then says where and why.
    """

    def __init__(self, source: str | os.PathLike[str], fps: float | None = None, progress: Progress = iter) -> None:
        """`fps` is a folder's frame rate. `progress` wraps the frames of a file that must be decoded to be indexed."""
        self.path = path = Path(source)
        if not (path.is_file() or path.is_dir()):
            name = without_secrets(str(source)) if url_scheme(str(source)) else source
            raise InputError(f"{name}: no such file or folder; a camera or a stream must be recorded first")
        with open_source(path, fps=fps) as frames:
            self.height, self.width = next(iter(frames)).image.shape[:2]
            self.playback = frames.playback
        self._images = list_images(path) if path.is_dir() else []
        self._index = None if self._images else index_video(path, self.playback, progress)
        self._seeker: Seeker | None = None
        self.length = len(self._index.marks if self._index else self._images)
        self.damage = self._index.damage if self._index else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._seeker is not None:
            self._seeker.close()
        self._seeker = None

    def twin(self) -> Self:
        twin = copy.copy(self)
        twin._seeker = None
        return twin

    def check_frame(self, number: int) -> None:
        if not 0 <= number < self.length:
            raise InputError(f"there is no frame {number}; {self.damage or f'{self.path} has 0 to {self.length - 1}'}")

    def time(self, number: int) -> float:
        """In seconds since frame 0."""
        self.check_frame(number)
        return float(self._index.times[number] if self._index else number / self.playback.rate)

    def frame(self, number: int) -> Frame:
        time = self.time(number)
        if self._index is None:
            pixels: Image = read_image(self._images[number])
            duration = float(1 / self.playback.rate)
        else:
            self._seeker = self._seeker or Seeker(self.path, self._index)
            pixels, duration = self._seeker.pixels(number), float(self._index.durations[number])
        if pixels.shape[:2] != (self.height, self.width):
            change = f"from {self.width}x{self.height} to {pixels.shape[1]}x{pixels.shape[0]}"
            raise InputError(f"{self.path}: the size changes {change} at frame {number}")
        return Frame(number, time, pixels, duration)

    def read(self, numbers: range) -> Generator[Frame, None, None]:
        """The range may run backwards. A video is then decoded forwards in pieces of bounded size."""
        if numbers.step > 0 or self._index is None:
            yield from map(self.frame, numbers)
            return
        piece = min(max(BACKWARD_BUFFER_BYTES // (3 * self.width * self.height), 1), _BACKWARD_BUFFER_FRAMES)
        for start in range(0, len(numbers), piece):
            frames = [self.frame(number) for number in reversed(numbers[start : start + piece])]
            while frames:
                yield frames.pop()

    def fingerprint(self) -> str:
        """Tells this footage from other footage under any name, without reading all of it."""
        files = self._images or [self.path]
        sizes = [file.stat().st_size for file in files]
        digest = hashlib.sha256(repr(sizes).encode())
        for share in np.arange(_SAMPLES) / _SAMPLES:
            place = int(share * len(files))
            with files[place].open("rb") as file:
                file.seek(int(share * sizes[place]))
                digest.update(file.read(_SAMPLE_BYTES))
        return digest.hexdigest()
