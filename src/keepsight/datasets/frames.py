"""A sequence's frames by index, from image files or from a video."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from keepsight.arrays import Image
from keepsight.datasets.ranges import FrameRange
from keepsight.errors import InputError
from keepsight.media.images import list_images, read_image
from keepsight.media.sources import open_source

BACKWARD_BUFFER_BYTES = 512 * 2**20


class Frames(ABC):
    """Nothing is read until it is asked for."""

    @property
    @abstractmethod
    def files(self) -> list[Path]:
        """The files that hold the frames."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, indices: range) -> Iterator[Image]:
        """The frames at `indices`, which may run backwards."""

    def __getitem__(self, index: int) -> Image:
        index = range(len(self))[index]
        (frame,) = self.read(range(index, index + 1))
        return frame

    def __iter__(self) -> Iterator[Image]:
        return self.read(range(len(self)))


@dataclass(frozen=True)
class ImageFrames(Frames):
    """A folder's images in natural order: all of them, or those numbered within `span`."""

    folder: Path
    span: FrameRange | None = None

    @cached_property
    def files(self) -> list[Path]:
        if not self.folder.is_dir():
            raise InputError(f"{self.folder}: no such folder of frames")
        images = list_images(self.folder)
        if self.span is None:
            return images
        return [image for image in images if self.span.first <= _number(image) <= self.span.last]

    def __len__(self) -> int:
        return len(self.files)

    def __str__(self) -> str:
        return f"{self.folder}" + (f" from {self.span.first} to {self.span.last}" if self.span else "")

    def read(self, indices: range) -> Iterator[Image]:
        return (read_image(self.files[index]) for index in indices)


@dataclass(frozen=True)
class VideoFrames(Frames):
    """Every read opens the file and finds its place, so read ranges rather than single frames."""

    path: Path

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def __len__(self) -> int:
        return self._extent[0]

    def __str__(self) -> str:
        return str(self.path)

    def read(self, indices: range) -> Iterator[Image]:
        if indices.step < 0:
            piece = max(BACKWARD_BUFFER_BYTES // self._extent[1], 1)
            for start in range(0, len(indices), piece):
                yield from reversed(list(self.read(indices[start : start + piece][::-1])))
        elif indices:
            with open_source(self.path, start=indices[0], end=indices[-1]) as source:
                for frame in islice(source, 0, None, indices.step):
                    yield frame.image

    @cached_property
    def _extent(self) -> tuple[int, int]:
        """The number of frames, and the bytes in one. A container's own count can be wrong."""
        with open_source(self.path) as source:
            sizes = [frame.image.nbytes for frame in source]
        return len(sizes), max(sizes, default=1)


def _number(image: Path) -> int:
    digits = re.findall(r"\d+", image.stem)
    if not digits:
        raise InputError(f"{image}: a range of frames needs images with a number in their names")
    return int(digits[-1])
