"""A target's outline in any of the forms that benchmarks annotate: a box, a polygon or a mask."""

from collections.abc import Iterable
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from keepsight.arrays import Array, Floats, Mask
from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import mask_box

NO_BOX = Box(np.nan, np.nan, np.nan, np.nan)


class RunLengthMask(NamedTuple):
    """A mask kept small. The runs cover a window of the frame row by row, and start with background."""

    x: int
    y: int
    w: int
    h: int
    runs: Array

    @classmethod
    def encode(cls, mask: Mask) -> Self:
        x, y, w, h = map(int, mask_box(mask) or (0, 0, 0, 0))
        changes = np.flatnonzero(np.diff(mask[y : y + h, x : x + w].ravel().astype(bool), prepend=False))
        return cls(x, y, w, h, np.diff(changes, prepend=0, append=w * h).astype(np.int32))

    def pixels(self) -> Mask:
        """The window, (h, w)."""
        flat = np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs)
        return np.pad(flat, (0, self.w * self.h - len(flat))).reshape(self.h, self.w)

    def decode(self, width: int, height: int, left: int = 0, top: int = 0) -> Mask:
        """The mask as seen in a view of that size, whose corner is at (left, top) of the frame."""
        view = np.zeros((height, width), bool)
        x, y = self.x - left, self.y - top
        inside = self.pixels()[max(-y, 0) : max(height - y, 0), max(-x, 0) : max(width - x, 0)]
        view[max(y, 0) : max(y, 0) + inside.shape[0], max(x, 0) : max(x, 0) + inside.shape[1]] = inside
        return view


# An array is a box (4,) or a polygon x1, y1, x2, y2, ... (6 or more,). With NaN in it, there is no target.
Region: TypeAlias = Floats | RunLengthMask


def enclosing_box(region: Region) -> Box:
    """The smallest upright box around a region; NaN for an empty mask."""
    if isinstance(region, RunLengthMask):
        box = mask_box(region.pixels()) if region.runs[1::2].any() else None
        return NO_BOX if box is None else box._replace(x=region.x + box.x, y=region.y + box.y)
    return Box(*region.tolist()) if len(region) == 4 else Box.around(region)


def enclosing_boxes(regions: Floats | Iterable[Region]) -> Floats:
    """(n, 4) for n regions."""
    if isinstance(regions, np.ndarray) and regions.shape[1] == 4:
        return regions
    return np.array([enclosing_box(region) for region in regions], np.float64).reshape(-1, 4)
