"""One annotated target in one video, and a collection of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from keepsight.arrays import Array, Floats, Mask
from keepsight.datasets.frames import Frames
from keepsight.errors import InputError
from keepsight.geometry.regions import Region


class Masks(Protocol):
    """The target's mask in each frame, of the whole frame."""

    def __getitem__(self, index: int) -> Mask: ...


@dataclass(frozen=True, eq=False)
class Sequence:
    """No image is touched until `frames` or `size` is used, so results can be scored without the images.

    Attributes:
        source: the file or folder that the truth came from.
        boxes: (n, 4), with polygons and masks as their enclosing boxes, and NaN where the target has no area.
        regions: the truth as annotated, where that is not just `boxes`.
        hidden: (n,) bool, the frames that the benchmark flags as not showing the target.
        unknown: (n,) bool, the frames that have no box although the target may be in view.
        part_of: the name of the sequence, in the same frames, whose target this one is a part of.
        anchors: (n,), positive where a forward run starts and negative where a backward run does.
        attributes: the benchmark's names for what makes this sequence hard.
        stated_size: (width, height), where the annotations give it.
        withheld: this is a test set that gives only the first frame's truth.
        has_namesake: another sequence's name differs only in case or punctuation, so results must bear this very one.
    """

    name: str
    source: Path
    frames: Frames
    boxes: Floats
    regions: list[Region] | None = None
    masks: Masks | None = None
    hidden: Array | None = None
    anchors: Floats | None = None
    attributes: tuple[str, ...] = ()
    stated_size: tuple[int, int] | None = None
    withheld: bool = False
    unknown: Array | None = None
    part_of: str | None = None
    has_namesake: bool = False

    def __len__(self) -> int:
        return len(self.frames) if self.withheld else len(self.boxes)

    @cached_property
    def visible(self) -> Array:
        """(n,) bool: the frames that have a box and are not flagged."""
        has_area = (self.boxes[:, 2] > 0) & (self.boxes[:, 3] > 0)
        return has_area if self.hidden is None else has_area & ~self.hidden

    @cached_property
    def size(self) -> tuple[int, int]:
        """(width, height) of the frames."""
        if self.stated_size is not None:
            return self.stated_size
        try:
            height, width, _ = self.frames[0].shape
        except (InputError, IndexError) as error:
            raise InputError(
                f"{self.name}: the frame size is needed, but the annotations do not give it "
                f"and no frame can be read from {self.frames}"
            ) from error
        return width, height

    def region(self, index: int) -> Region:
        """The truth in one frame, as annotated."""
        return np.asarray(self.boxes[index]) if self.regions is None else self.regions[index]

    def check_frames(self) -> None:
        """Refuse unless there is one frame for each row of truth."""
        if len(self.frames) != len(self):
            raise InputError(
                f"{self.name}: {self.source} describes {len(self)} frames, but {self.frames} has {len(self.frames)}; "
                "if the rest have no truth, give the range with --ranges"
            )


# A layout lists its sequences by name, each with the function that reads it, so that a subset reads only its own files.
Readers = Mapping[str, Callable[[], Sequence]]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Sequences in one layout.

    Attributes:
        layout: such as "otb"; see `keepsight.datasets.layouts`.
        missing: sequences that the dataset's own list names, but that are not there.
        left_out: sequences that are there, but were not chosen.
    """

    name: str
    layout: str
    root: Path
    readers: Readers = field(repr=False)
    missing: tuple[str, ...] = ()
    left_out: tuple[str, ...] = field(default=(), repr=False)

    @cached_property
    def sequences(self) -> list[Sequence]:
        count = Counter(map(loose_name, [*self.readers, *self.left_out]))
        sequences = (read() for read in self.readers.values())
        return [replace(each, has_namesake=True) if count[loose_name(each.name)] > 1 else each for each in sequences]

    def only(self, names: Iterable[str]) -> Self:
        wanted = set(names)
        readers = {name: read for name, read in self.readers.items() if name in wanted}
        return replace(self, readers=readers, left_out=(*self.left_out, *sorted(self.readers.keys() - wanted)))


def loose_name(name: str) -> str:
    """The same for Runner-1 and runner_1. The marks are not dropped, since UAV123 has both car1_1 and car11."""
    return name.casefold().replace("-", "_").replace(".", "_")
