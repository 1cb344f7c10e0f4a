"""A sequence's frames by index, from image files or from a video."""

import copy
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from keepsight.arrays import Image
from keepsight.datasets.ranges import FrameRange
from keepsight.errors import InputError
from keepsight.media.footage import Footage
from keepsight.media.image_sequences import ImageSequence
from keepsight.media.images import list_frames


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
        images = list_frames(self.folder)
        if self.span is None:
            return images
        return [image for image in images if self.span.first <= _number(image) <= self.span.last]

    def __len__(self) -> int:
        return len(self.files)

    def __str__(self) -> str:
        return f"{self.folder}" + (f" from {self.span.first} to {self.span.last}" if self.span else "")

    def read(self, indices: range) -> Iterator[Image]:
        with closing(copy.copy(self._images)) as images:
            yield from map(images.image, indices)

    @cached_property
    def _images(self) -> ImageSequence:
        return ImageSequence(self.folder, self.files)


@dataclass(frozen=True)
class VideoFrames(Frames):
    """Each read opens the video and seeks, so read ranges rather than single frames."""

    path: Path

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def __len__(self) -> int:
        return self._footage.length

    def __str__(self) -> str:
        return str(self.path)

    def read(self, indices: range) -> Iterator[Image]:
        with self._footage.twin() as footage:
            for frame in footage.read(indices):
                if frame.damaged:  # a score or a training step on a placeholder would be wrong
                    raise InputError(f"{self.path}: frame {frame.index} is damaged")
                yield frame.image

    def __getstate__(self) -> dict[str, Path]:
        """Another process opens the video for itself."""
        return {"path": self.path}

    @cached_property
    def _footage(self) -> Footage:
        footage = Footage(self.path)
        if footage.damage:
            raise InputError(footage.damage)
        return footage


def _number(image: Path) -> int:
    digits = re.findall(r"\d+", image.stem)
    if not digits:
        raise InputError(f"{image}: a range of frames needs images with a number in their names")
    return int(digits[-1])
