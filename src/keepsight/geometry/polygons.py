"""Polygons: (n, 2) corners in order, in the float pixels of `boxes`. A rotated box is a polygon of four."""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from keepsight.arrays import Floats
from keepsight.geometry.boxes import Box

MIN_SIDE = 1e-3  # pixels; below it, points in float32 are on one line
ELLIPSE_POINTS = 5  # an ellipse has five degrees of freedom
MAX_OVERSHOOT = 2.0  # an ellipse this much longer than its points has run off along two nearly parallel lines


def as_polygon(points: ArrayLike) -> Floats:
    """Corners (n, 2) from points or their flat form x1, y1, x2, y2, ... `Box.around` gives their upright box."""
    return np.asarray(points, np.float64).reshape(-1, 2)


def box_corners(box: Box) -> Floats:
    """The corners (4, 2), clockwise on screen from the top left."""
    left, top, right, bottom = box.xyxy
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)


def rotated_box(centre: ArrayLike, sides: ArrayLike, degrees: float) -> Floats:
    """The corners (4, 2) of a rectangle turned clockwise on screen.

    They run clockwise from the corner that is the top left one when the rectangle is set upright by the least turn.
    """
    quarters = round(degrees / 90)
    w, h = np.roll(sides, quarters)
    angle = math.radians(degrees - 90 * quarters)
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    return box_corners(Box.from_centre(0, 0, w, h)) @ turn + np.asarray(centre)


def polygon_area(polygon: ArrayLike) -> float:
    """The area of a polygon whose edges do not cross."""
    corners = as_polygon(polygon)
    x, y = (corners - corners[0]).T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2


def polygon_iou(first: ArrayLike, second: ArrayLike) -> float:
    """Intersection over union of two polygons' convex hulls. It is 0 where either is NaN or has no area."""
    a, b = as_polygon(first), as_polygon(second)
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        return 0.0
    # OpenCV's hull works in float32, whose digits are better spent near the origin.
    a, b = (as_polygon(cv2.convexHull((points - a[0]).astype(np.float32))) for points in (a, b))
    areas = polygon_area(a), polygon_area(b)
    if min(areas) == 0:
        return 0.0
    shared = _shared_area(a, b)
    return min(1.0, shared / (sum(areas) - shared))


def _shared_area(subject: Floats, hull: Floats) -> float:
    """Sutherland-Hodgman clipping, as `cv2.intersectConvexConvex` can fail on edges that nearly coincide."""
    for start, edge in zip(hull, np.roll(hull, -1, 0) - hull, strict=True):
        depths = (subject - start) @ (-edge[1], edge[0])
        kept = []
        for index, (point, depth) in enumerate(zip(subject, depths, strict=True)):
            if depth * depths[index - 1] < 0:
                kept.append(point + (subject[index - 1] - point) * depth / (depth - depths[index - 1]))
            if depth >= 0:
                kept.append(point)
        if not kept:
            return 0.0
        subject = np.array(kept)
    return polygon_area(subject)


def ellipse_box(contour: ArrayLike) -> Floats | None:
    """The rotated box around the least-squares ellipse through points (n, 2), or None if they fix no ellipse."""
    points = as_polygon(contour)
    if len(points) < ELLIPSE_POINTS:
        return None
    origin = points.mean(0)
    centred = (points - origin).astype(np.float32)
    breadth, length = sorted(cv2.minAreaRect(centred)[1])
    if breadth < MIN_SIDE:
        return None
    centre, sides, degrees = cv2.fitEllipseDirect(centred)
    if not (np.isfinite([*centre, *sides, degrees]).all() and 0 < min(sides) <= max(sides) <= MAX_OVERSHOOT * length):
        return None
    return rotated_box(origin + centre, sides, degrees)


def minimum_area_box(contour: ArrayLike) -> Floats | None:
    """The smallest rotated box around points (n, 2), or None if it has no area."""
    points = as_polygon(contour)
    if len(points) < 3:
        return None
    centre, sides, degrees = cv2.minAreaRect((points - points[0]).astype(np.float32))
    return rotated_box(points[0] + centre, sides, degrees) if min(sides) >= MIN_SIDE else None
