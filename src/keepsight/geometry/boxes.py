"""Upright boxes: (x, y, w, h) in float pixels, where pixel (0, 0) covers the square from (0, 0) to (1, 1)."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from keepsight.arrays import Floats


class Box(NamedTuple):
    """An upright box in pixels from the picture's top left corner."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def from_xyxy(cls, left: float, top: float, right: float, bottom: float) -> Self:
        return cls(float(left), float(top), float(right - left), float(bottom - top))

    @classmethod
    def from_centre(cls, cx: float, cy: float, w: float, h: float) -> Self:
        return cls(float(cx - w / 2), float(cy - h / 2), float(w), float(h))

    @classmethod
    def at(cls, centre: ArrayLike, w: float, h: float) -> Self:
        cx, cy = np.asarray(centre)
        return cls.from_centre(cx, cy, w, h)

    @classmethod
    def around(cls, points: ArrayLike) -> Self:
        """The smallest box around points (n, 2), or around their flat form x1, y1, x2, y2, ..."""
        xy = np.asarray(points, np.float64).reshape(-1, 2)
        return cls.from_xyxy(*xy.min(0), *xy.max(0))

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def xyxy(self) -> tuple[float, float, float, float]:
        return self.x, self.y, self.x + self.w, self.y + self.h

    @property
    def area(self) -> float:
        return self.w * self.h

    def scaled(self, x_factor: float, y_factor: float) -> Self:
        """The box with the same centre and its sides multiplied."""
        return self.from_centre(*self.centre, self.w * x_factor, self.h * y_factor)

    def sized_from(self, previous: "Box", rate: float) -> Self:
        """The box with this centre whose sides have gone that share of the way from `previous`'s to these."""
        growth = np.divide(self[2:], previous[2:]) ** rate
        return self if rate == 1 else self.from_centre(*self.centre, *(growth * previous[2:]))

    def relative_to(self, window: "Box") -> Self:
        """This box in fractions of `window`."""
        return type(self)(
            (self.x - window.x) / window.w, (self.y - window.y) / window.h, self.w / window.w, self.h / window.h
        )

    def placed_in(self, window: "Box") -> Self:
        """The inverse of `relative_to`: from fractions of `window` to pixels."""
        return type(self)(
            window.x + self.x * window.w, window.y + self.y * window.h, self.w * window.w, self.h * window.h
        )


def iou(first: ArrayLike, second: ArrayLike) -> Floats:
    """Intersection over union of boxes (..., 4), broadcast. It is 0 where a box is NaN or neither has an area."""
    a, b = np.asarray(first, np.float64), np.asarray(second, np.float64)
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    sides = np.maximum(sides, 0)
    shared = sides[..., 0] * sides[..., 1]  # several times faster than `prod`, and trackers call this in every frame
    union = a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared
    return np.minimum(np.divide(shared, union, out=np.zeros(union.shape), where=union > 0), 1.0)


def cell_coverage(box: Box, cells: int) -> Floats:
    """The share (cells, cells) of each cell of a square grid that lies inside `box`, in fractions of the grid."""
    edges = np.arange(cells + 1)
    left, top, right, bottom = np.multiply(box.xyxy, cells)
    return np.outer(np.diff(edges.clip(top, bottom)), np.diff(edges.clip(left, right)))
