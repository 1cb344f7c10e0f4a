"""VOT's overlap, which counts whole pixels inside the frame. Its two toolkits round in different ways."""

import numpy as np

from keepsight.arrays import Array, Floats, Mask
from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import mask_iou
from keepsight.geometry.polygons import as_polygon, box_corners
from keepsight.geometry.regions import Region, RunLengthMask, enclosing_box


def pysot_overlap(first: Region, second: Region, last_x: int, last_y: int) -> float:
    """As pysot counts it for convex shapes, up to and including the pixel (last_x, last_y)."""
    a, b = (_corners(region).astype(np.float32) for region in (first, second))
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        return 0.0
    lows = np.maximum(np.floor([a.min(0), b.min(0)]), 0)
    highs = np.minimum(np.ceil([a.max(0), b.max(0)]), (last_x, last_y))
    if (highs.min(0) <= lows.max(0)).any():
        return 0.0
    origin = lows.min(0)
    width, height = (highs.max(0) - origin + 1).astype(int)
    (left_a, right_a), (left_b, right_b) = (
        _row_spans(_round_half_away(corners - origin), width, height, narrowest=2) for corners in (a, b)
    )
    shared = np.maximum(np.minimum(right_a, right_b) - np.maximum(left_a, left_b), 0).sum()
    union = (right_a - left_a).sum() + (right_b - left_b).sum() - shared
    return float(shared / union) if union else 0.0


def toolkit_overlap(first: Region, second: Region, width: int, height: int) -> float:
    """As the Python VOT toolkit counts it, for boxes, convex polygons and masks. Two empty regions overlap fully."""
    extents = np.array([_pixel_extent(first), _pixel_extent(second)])
    present = np.isfinite(extents).all(1)
    if not present.all():
        return float(not present.any())
    left, top = np.maximum(extents[:, :2].min(0), 0).astype(int)
    right, bottom = np.minimum(extents[:, 2:].max(0), (width, height)).astype(int)
    if right <= left or bottom <= top:
        return 0.0
    a, b = (_pixels(region, left, top, right - left, bottom - top) for region in (first, second))
    return mask_iou(a, b) if a.any() else 0.0


def _pixel_extent(region: Region) -> Floats:
    """Left, top, and one past right and bottom; NaN if the region is empty."""
    box = enclosing_box(region)
    if not (box.w > 0 and box.h > 0):
        return np.full(4, np.nan)
    if isinstance(region, RunLengthMask) or len(region) == 4:
        return np.array(Box(*np.array(box, np.float32).round()).xyxy)
    return np.array(box.xyxy, np.float32).round() + np.array([0, 0, 1, 1])


def _pixels(region: Region, left: int, top: int, width: int, height: int) -> Mask:
    if isinstance(region, RunLengthMask):
        return region.decode(width, height, left, top)
    if len(region) == 4:
        x1, y1, x2, y2 = np.maximum(_pixel_extent(region) - (left, top, left, top), 0).astype(int)
        view = np.zeros((height, width), bool)
        view[y1:y2, x1:x2] = True
        return view
    starts, ends = _row_spans(np.round(as_polygon(region).astype(np.float32)) - (left, top), width, height)
    return (starts[:, None] <= np.arange(width)) & (np.arange(width) < ends[:, None])


def _row_spans(corners: Floats, width: int, height: int, narrowest: int = 1) -> tuple[Array, Array]:
    """For each row, the first pixel that a convex polygon's outline touches and the one after the last.

    A row of fewer than `narrowest` pixels stays empty.
    """
    x, y = corners.astype(np.float64).T[:, :, None]
    before = np.arange(len(corners)) - 1
    run, rise = x[before] - x, y[before] - y
    along = (np.arange(height) - y) / np.where(rise == 0, np.nan, rise)
    crossings = np.trunc(np.where((along >= 0) & (along <= 1), x + along * run, np.nan))
    starts, ends = np.fmin.reduce(crossings), np.fmax.reduce(crossings) + 1
    ends = np.where(ends - starts >= narrowest, ends, starts)
    return np.fmin(np.fmax(starts, 0), width), np.fmin(np.fmax(ends, 0), width)


def _corners(region: Region) -> Floats:
    if isinstance(region, RunLengthMask) or len(region) == 4:
        return box_corners(enclosing_box(region))
    return as_polygon(region)


def _round_half_away(values: Floats) -> Floats:
    return np.copysign(np.floor(np.abs(values.astype(np.float64)) + 0.5), values)
