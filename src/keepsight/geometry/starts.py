"""The ways to point out a target: a box, a polygon or a mask."""

import math
import reprlib
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from keepsight.arrays import Array, Floats, Mask
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import mask_box
from keepsight.geometry.polygons import as_polygon, minimum_area_box

MAX_POLYGON_POINTS = 20_000


class Normalised(np.ndarray):
    """A box (4,) or a polygon (8,) in fractions of the frame's width and height, until those are known."""


class Start(NamedTuple):
    """The upright box around a target, and the polygon or the mask that it came from."""

    box: Box
    polygon: Floats | None = None
    mask: Mask | None = None


def checked_start(values: ArrayLike, *, width: int, height: int) -> Start:
    """What the user pointed out, if a target can start from it in a frame of that size."""
    if isinstance(values, Normalised):
        values = np.asarray(values) * np.tile((width, height), len(values) // 2)
    expected = (
        "a target is a box of four numbers (x, y, w, h), a polygon of eight numbers or of points (n, 2), "
        f"or a mask of the frame's shape {(height, width)}"
    )
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biuf":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}; got {reprlib.repr(values)}") from error
    if array.shape in ((height, width), (height, width, 1)):
        return _mask_start(array.reshape(height, width))
    numbers = array.squeeze()
    if array.dtype != bool and numbers.shape == (4,):
        return Start(_checked_box(Box(*map(float, numbers)), width, height))
    if array.dtype != bool and (numbers.shape == (8,) or (numbers.shape[1:] == (2,) and len(numbers) >= 3)):
        return _polygon_start(as_polygon(numbers).copy(), width, height)
    got = reprlib.repr(values) if array.ndim < 2 else f"{array.dtype} of shape {array.shape}"
    raise InputError(f"{expected}; got {got}")


def _mask_start(values: Array) -> Start:
    mask = values != 0
    box = mask_box(mask)
    if box is None:
        raise InputError("the mask is empty")
    if values[mask].min() != values[mask].max():
        raise InputError("the mask has several values besides 0; pick the target, as with mask == 1 or mask > 0.5")
    return Start(box, mask=mask)


def _polygon_start(polygon: Floats, width: int, height: int) -> Start:
    if len(polygon) > MAX_POLYGON_POINTS:
        raise InputError(f"the polygon has {len(polygon)} points; the limit is {MAX_POLYGON_POINTS}")
    if not np.isfinite(polygon).all():
        raise InputError("the polygon is not made of finite numbers")
    try:
        box = _checked_box(Box.around(polygon), width, height)
    except InputError as error:
        raise InputError(f"the polygon's {error}") from error
    if minimum_area_box(polygon) is None:
        raise InputError("the polygon has no area: its points lie on one line")
    return Start(box, polygon=polygon)


def _checked_box(box: Box, width: int, height: int) -> Box:
    if not all(map(math.isfinite, box)):
        problem = "is not made of finite numbers"
    elif min(box.w, box.h) <= 0:
        problem = "has no area"
    elif box.x >= width or box.y >= height or box.x + box.w <= 0 or box.y + box.h <= 0:
        problem = "lies wholly outside the frame"
    elif max(map(abs, box)) <= 1 and min(box.w, box.h) < 1:
        problem = "is smaller than a pixel: if those are fractions of the frame, say so with --box-format"
    elif max(box.w, box.h) > 4 * max(width, height):
        problem = "is over four times as large as the frame"
    else:
        return box
    raise InputError(f"box {','.join(f'{value:g}' for value in box)} {problem}; the frame is {width}x{height}")
