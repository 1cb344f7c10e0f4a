"""The published trackers' square crops, exact to the byte. They snap to whole pixels, unlike `windows`."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.arrays import Array, Image, Mask
from keepsight.geometry.boxes import Box

MIN_SIDE = 10  # of a tracked box, in pixels
_LARGEST_EXACT_SIDE = 8192  # a larger window is not built in memory, and its crop may differ by rounding


class Square(NamedTuple):
    """A window on whole pixels. It may reach beyond the frame."""

    left: int
    top: int
    side: int

    @property
    def box(self) -> Box:
        return Box(self.left, self.top, self.side, self.side)

    def centred_on(self, box: Box) -> Box:
        """The window before its position was rounded. The trackers read their network's box against this one."""
        return Box.from_centre(*box.centre, self.side, self.side)


def square_by_area(box: Box, factor: float) -> Square:
    """The window of OSTrack, ODTrack, STARK, MixFormer and SimTrack: `factor` squared times the area of `box`."""
    side = max(1, math.ceil(math.sqrt(box.area) * factor))
    cx, cy = box.centre
    return Square(round(cx - side / 2), round(cy - side / 2), side)


def square_by_margin(box: Box, factor: float) -> Square:
    """TransT's window: the area of `box` with the same margin added to its width and its height."""
    margin = (factor - 1) * (box.w + box.h) / 2
    side = max(1, math.ceil(math.sqrt((box.w + margin) * (box.h + margin))))
    cx, cy = (round(value, 9) for value in box.centre)  # a centre clamped to the frame's edge must not floor lower
    return Square(math.floor(cx - side / 2), math.floor(cy - side / 2), side)


def crop_on_colour(frame: Image, window: Square | Box, size: int, colour: tuple[int, ...]) -> Image:
    """The content of a `window` on whole pixels as a (size, size, 3) image, with `colour` beyond the frame."""
    left, top, width, height = map(int, window.box if isinstance(window, Square) else window)
    rows, columns = _overlap(top, height, frame.shape[0]), _overlap(left, width, frame.shape[1])
    inside = frame[rows, columns]
    if not inside.size:
        return np.full((size, size, 3), colour, np.uint8)
    above, before = rows.start - top, columns.start - left
    if max(width, height) > _LARGEST_EXACT_SIDE:
        across, down = width / size, height / size
        to_inside = np.array([[across, 0, (across - 1) / 2 - before], [0, down, (down - 1) / 2 - above]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(inside, to_inside, (size, size), flags=flags, borderValue=colour)
    if inside.shape[:2] != (height, width):
        below, after = top + height - rows.stop, left + width - columns.stop
        inside = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_CONSTANT, value=colour)
    return cv2.resize(inside, (size, size))


def crop_on_black(frame: Image, window: Square | Box, size: int) -> Image:
    """The crop that goes with `square_by_area`. As in the authors' code, the last row and column count as outside."""
    return crop_on_colour(frame[:-1, :-1], window, size, (0, 0, 0))


def padding_mask(frame: Image, square: Square, size: int) -> Mask:
    """(size, size), true where `crop_on_black` holds any share of padding."""

    def padded(start: int, length: int) -> Array:
        pixels = np.arange(start, start + square.side)
        outside = (pixels < 0) | (pixels >= length - 1)
        return cv2.resize(outside[None].astype(np.float64), (size, 1))[0] != 0

    return np.logical_or.outer(padded(square.top, frame.shape[0]), padded(square.left, frame.shape[1]))


def clip_to_frame(box: Box, *, width: int, height: int) -> Box:
    """The part of `box` inside the frame, at least `MIN_SIDE` a side. The sides of `box` may be negative."""
    left, top, right, bottom = box.xyxy
    left, right = min(max(0, left), width - MIN_SIDE), min(max(MIN_SIDE, right), width)
    top, bottom = min(max(0, top), height - MIN_SIDE), min(max(MIN_SIDE, bottom), height)
    return Box(float(left), float(top), float(max(MIN_SIDE, right - left)), float(max(MIN_SIDE, bottom - top)))


def _overlap(start: int, side: int, length: int) -> slice:
    return slice(min(max(start, 0), length), min(max(start + side, 0), length))
