"""The plane in which a target moves, and the map from the picture to it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from keepsight.arrays import Floats
from keepsight.errors import InputError

_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
_UNIT = r"((?!px\b)[^\W\d_]+)\s*"
_PIXELS = r"(?:px\s*)?"
_FLATNESS = 1e-3  # a triangle this much lower than it is long counts as a line


@dataclass(frozen=True)
class Plane:
    unit: str
    homography: Floats  # (3, 3), from pixels; the third coordinate is positive on this side of the horizon
    marks: Floats | None = None  # (4, 2), the ground points in pixels

    def place(self, pixels: Floats) -> Floats:
        """Points (n, 2) of the picture in this plane's unit. NaN beyond its horizon."""
        mapped = np.column_stack([pixels, np.ones(len(pixels))]) @ self.homography.T
        return np.divide(mapped[:, :2], mapped[:, 2:], out=np.full((len(pixels), 2), np.nan), where=mapped[:, 2:] > 0)


PICTURE = Plane("px", np.eye(3))


def scaled_plane(text: str, pixel_aspect: float = 1) -> Plane:
    """The picture's own plane, from a scale such as 250px=1m or 1m=250px, whose pixels are as high as wide."""
    for sides in (text.split("="), text.split("=")[::-1]):
        if match := re.fullmatch(f"{_NUMBER}{_PIXELS}={_NUMBER}{_UNIT}", "=".join(sides), re.IGNORECASE):
            pixels, length = float(match[1]), float(match[2])
            if not (0 < pixels < np.inf and 0 < length < np.inf):
                raise InputError(f"both lengths of the scale {text!r} must be above 0")
            return Plane(match[3], np.diag([pixel_aspect * length / pixels, length / pixels, 1]))
    raise InputError(f"write the scale like 250px=1m or 80px=2.5ft, with a point for decimals; got {text!r}")


def ground_plane(texts: Sequence[str]) -> Plane:
    """From four points such as 120,400=0,9.5m: each is a pixel, and where that lies on flat ground."""
    if len(texts) != 4:
        raise InputError(f"the ground takes four points, each with its own --ground; got {len(texts)}")
    numbers, units = [], set()
    for text in texts:
        pattern = f"{_NUMBER},{_NUMBER}{_PIXELS}={_NUMBER},{_NUMBER}(?:{_UNIT})?"
        if not (match := re.fullmatch(pattern, re.sub(r"[()\[\]]", "", text), re.IGNORECASE)):
            raise InputError(f"write a ground point like 120,400=0,9.5m, with the pixel first; got {text!r}")
        numbers.append([float(number) for number in match.groups()[:4]])
        units |= {match[5]} - {None}
    if len(units) != 1:
        raise InputError(
            f"the ground points need one unit, as in 120,400=0,9.5m; got {' and '.join(sorted(units)) or 'none'}"
        )
    marks, places = np.hsplit(np.array(numbers), 2)
    turns = _turns(marks, "in the picture") * _turns(places, "on the ground")
    if abs(turns.sum()) != len(turns):
        raise InputError("no camera sees these ground points at these pixels; are two of them swapped?")
    # OpenCV takes float32, which is too coarse for map coordinates until they are centred.
    centred = [(points - points.mean(0)).astype(np.float32) for points in (marks, places)]
    homography = _shift(places.mean(0)) @ cv2.getPerspectiveTransform(*centred) @ _shift(-marks.mean(0))
    return Plane(units.pop(), homography, marks)


def _turns(points: Floats, where: str) -> Floats:
    """For each three of the points, 1 or -1 by the way that they turn."""
    sides = np.diff(list(combinations(points, 3)), axis=1)
    if not np.isfinite(sides).all() or (abs(areas := np.linalg.det(sides)) <= _FLATNESS * (sides**2).sum((1, 2))).any():
        raise InputError(f"three of the ground points lie on one line {where}; take the corners of a wide area")
    return np.sign(areas)


def _shift(offset: Floats) -> Floats:
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]])
