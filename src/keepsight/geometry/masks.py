"""Masks: (height, width) booleans. A pixel belongs to a shape when its centre does."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from keepsight.arrays import Floats, Mask
from keepsight.geometry.boxes import Box
from keepsight.geometry.polygons import as_polygon


def mask_box(mask: Mask) -> Box | None:
    """The smallest box around the set pixels, or None if there are none."""
    box = Box(*map(float, cv2.boundingRect(_as_bytes(mask))))
    return box if box.area else None


def mask_iou(first: Mask, second: Mask) -> float:
    """Intersection over union. Two empty masks agree, and score 1."""
    union = np.count_nonzero(first | second)
    return np.count_nonzero(first & second) / union if union else 1.0


def pixel_span(box: Box, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of a frame of `shape` whose pixel centres lie in the box."""
    left, top, right, bottom = np.ceil(np.subtract(box.xyxy, 0.5)).clip(0, (shape[1], shape[0]) * 2).astype(int)
    return slice(top, bottom), slice(left, right)


def polygon_mask(polygon: ArrayLike, shape: tuple[int, ...]) -> Mask:
    """The pixels inside a polygon, by the even-odd rule, in a frame of `shape` (height, width, ...).

    `cv2.fillPoly` also sets every pixel that an edge touches, which makes small shapes much too large.
    """
    corners = as_polygon(polygon)
    mask = np.zeros(shape[:2], bool)
    rows, columns = pixel_span(Box.around(corners), shape)
    heights = np.arange(rows.start, rows.stop) + 0.5
    crossings = np.zeros((len(heights), columns.stop - columns.start + 1), bool)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, 0), strict=True):
        (crossed,) = np.nonzero((y0 <= heights) != (y1 <= heights))
        x = x0 + (heights[crossed] - y0) * (x1 - x0) / (y1 - y0)
        crossings[crossed, np.ceil(x - 0.5).clip(columns.start, columns.stop).astype(int) - columns.start] ^= True
    mask[rows, columns] = np.logical_xor.accumulate(crossings, 1)[:, :-1]
    return mask


def largest_contour(mask: Mask) -> Floats:
    """Evenly spread points (n, 2) on the outer edge of the largest piece; none if the mask is empty."""
    contours, _ = cv2.findContours(_as_bytes(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return np.zeros((0, 2))
    centres = as_polygon(max(contours, key=cv2.contourArea)) + 0.5
    # OpenCV follows the centres of the outermost pixels, anticlockwise on screen. The edge is half a pixel further out.
    along = np.roll(centres, -1, 0) - np.roll(centres, 1, 0)
    return centres + 0.5 * np.sign(along[:, ::-1]) * (-1, 1) / np.maximum(np.abs(np.sign(along)).sum(1), 1)[:, None]


def _as_bytes(mask: Mask) -> Mask:
    return np.ascontiguousarray(mask, bool).view(np.uint8)
