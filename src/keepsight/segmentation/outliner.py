"""From an upright box to a mask and a rotated box: steps 3 to 5 of DWOP-EFO, which fit any tracker."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.arrays import Array, Floats, Image, Mask
from keepsight.configs.segmenter import OutlineConfig
from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import largest_contour, mask_box, pixel_span, polygon_mask
from keepsight.geometry.polygons import box_corners, ellipse_box, minimum_area_box, polygon_area, polygon_iou
from keepsight.runtime.reopening import PickledByName
from keepsight.segmentation.base import DescribingSegmenter, Segment, Segmenter

MIN_GRID_CELLS = 128**2  # the mask is cleaned and traced on a grid of this size, whatever the target's size
LEVELS_PER_LOGIT = 16  # the grid holds bytes, which OpenCV enlarges fastest
EDGE_LEVEL = 127.5
BRUSH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


class Outline(NamedTuple):
    mask: Mask  # of the whole frame; the upright box where the segmenter found nothing
    polygon: Floats  # (4, 2); the upright box's corners unless `fitted`
    fitted: bool


@dataclass
class Outliner(PickledByName):
    """It holds no target state, so trackers and threads may share one."""

    segmenter: Segmenter
    config: OutlineConfig = field(default_factory=OutlineConfig)

    def describe(self, frame: Image, box: Box) -> Array | None:
        """What `outline` needs of a target's first frame, which for most segmenters is nothing."""
        return self.segmenter.describe(frame, box) if isinstance(self.segmenter, DescribingSegmenter) else None

    def outline(self, frame: Image, box: Box, description: Array | None = None) -> Outline:
        """The mask and the rotated box of the object in `box`."""
        if not box.area > 0:
            return _upright(box, frame.shape)
        described = () if description is None else (description,)
        return self.trace(self.segmenter.segment(frame, box, *described), box, frame.shape)

    def outline_mask(self, mask: Mask, box: Box) -> Outline:
        """A user's mask as it is, with its rotated box. `box` is the upright one around it."""
        span = pixel_span(box.scaled(1.5, 1.5), mask.shape)
        segment = Segment(np.where(mask[span], np.float32(4), np.float32(-4)), _span_box(*span))
        return self.trace(segment, box, mask.shape)._replace(mask=mask)

    def outline_polygon(self, frame: Image, polygon: Floats) -> Outline:
        """A user's polygon. With four convex corners it is the rotated box, and with any other shape the mask."""
        box, inside = Box.around(polygon), polygon_mask(polygon, frame.shape)
        if len(polygon) == 4 and cv2.isContourConvex(polygon.astype(np.float32)):
            mask = self.outline(frame, box).mask & inside
            return Outline(mask if mask.any() else inside, polygon, True)
        return self.outline_mask(inside, box) if inside.any() else _upright(box, frame.shape)

    def trace(self, segment: Segment, box: Box, shape: tuple[int, ...]) -> Outline:
        """`outline` for a segment that is already there, in a frame of `shape`."""
        rows, columns = pixel_span(_occupied(segment), shape)
        seen = _span_box(rows, columns)
        if not seen.area:
            return _upright(box, shape)
        levels, mask = _resampled(segment, seen), np.zeros(shape[:2], bool)
        pixels = mask.view(np.uint8)[rows, columns]  # written in place, as a large target has millions
        if (own := _own_pixels(segment, seen)) is not None:
            pixels[:] = own > 0
        else:
            cv2.resize(levels, pixels.shape[::-1], pixels, interpolation=cv2.INTER_LINEAR)
            cv2.threshold(pixels, EDGE_LEVEL, 1, cv2.THRESH_BINARY, pixels)
        if not mask[rows, columns].any():
            return _upright(box, shape)
        polygon = self._rotated(levels > int(EDGE_LEVEL), seen)
        if polygon is None or (self.config.gate and not self._agrees(polygon, box)):
            return Outline(mask, box_corners(box), False)
        return Outline(mask, polygon, True)

    def _rotated(self, cells: Mask, window: Box) -> Floats | None:
        if self.config.fit == "none":
            return None
        if self.config.clean:
            closed = cv2.morphologyEx(cells.view(np.uint8), cv2.MORPH_CLOSE, BRUSH)
            cells = cv2.morphologyEx(closed, cv2.MORPH_OPEN, BRUSH).view(bool)
        contour = largest_contour(cells) / cells.shape[::-1] * window[2:] + window[:2]
        return ellipse_box(contour) if self.config.fit == "ellipse" else minimum_area_box(contour)

    def _agrees(self, polygon: Floats, box: Box) -> bool:
        config = self.config
        plausible = config.min_area_ratio <= polygon_area(polygon) / box.area <= config.max_area_ratio
        return plausible and polygon_iou(polygon, box_corners(box)) > config.min_overlap


def _occupied(segment: Segment) -> Box:
    """The part of the window that holds the object, with room for the brush. Without an object it has no area."""
    cells = mask_box(segment.logits > 0)
    if cells is None:
        return Box(0, 0, 0, 0)
    room = 1 + 0.05 * math.sqrt(cells.area)
    corners = np.add(cells.xyxy, (-room, -room, room, room)) / (segment.logits.shape[::-1] * 2)
    return Box.from_xyxy(*corners.clip(0, 1)).placed_in(segment.window)


def _own_pixels(segment: Segment, part: Box) -> Floats | None:
    """The logits over `part` of the frame, if the segment has one for each of its pixels."""
    left, top, width, height = segment.window
    if (height, width) != segment.logits.shape or left % 1 or top % 1:
        return None
    x, y, w, h = (int(value) for value in (part.x - left, part.y - top, part.w, part.h))
    own = segment.logits[y : y + h, x : x + w]
    return own if own.shape == (h, w) else None


def _resampled(segment: Segment, part: Box) -> Image:
    """The logits over `part` of the frame as bytes, on a grid of nearly square cells."""
    scale = math.sqrt(max(segment.logits.size, MIN_GRID_CELLS) / part.area)
    size = np.ceil(np.multiply(part[2:], scale)).astype(int)
    corner, sides = np.reshape(part.relative_to(segment.window), (2, 2)) * segment.logits.shape[::-1]
    step = sides / size
    to_logits = np.column_stack([np.diag(step), corner + (step - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    logits = cv2.warpAffine(segment.logits, to_logits, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return (logits * LEVELS_PER_LOGIT + EDGE_LEVEL).clip(0, 255).round().astype(np.uint8)


def _span_box(rows: slice, columns: slice) -> Box:
    return Box.from_xyxy(columns.start, rows.start, columns.stop, rows.stop)


def _upright(box: Box, shape: tuple[int, ...]) -> Outline:
    mask = np.zeros(shape[:2], bool)
    mask[pixel_span(box, shape)] = True
    return Outline(mask, box_corners(box), False)
