"""Frames that are converted to RGB only where they are looked at."""

import threading
from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np

from keepsight.arrays import Image, Mask
from keepsight.geometry.boxes import Box

LARGEST_WHOLE = 1920 * 1088  # px; up to this size, converting a whole frame costs no more than cutting it into pieces
TILE = 64  # px a side
_REACH = 2  # px; interpolation reads this far beyond a window
_WHOLE_FROM = 0.25  # of the tiles; piecing together more costs as much as converting all

Convert: TypeAlias = Callable[[slice, slice], Image]  # from rows and columns to that part, as a new RGB array


class Picture:
    """A frame in its source's own colours. Its pixels are the same in whatever pieces they are asked for.

    If it is `borrowed`, what `convert` reads may change later.
    """

    def __init__(self, height: int, width: int, convert: Convert, *, borrowed: bool = False) -> None:
        self.shape, self._borrowed = (height, width, 3), borrowed
        self.asked: Mask = np.zeros((-(-height // TILE), -(-width // TILE)), bool)  # the tiles that were looked at
        self._missing = ~self.asked
        self._convert: Convert | None = convert  # None once all is converted
        self._image: Image = np.empty((0, 0, 3), np.uint8)
        self._lock = threading.Lock()  # a tracker and a video writer may ask at once

    def whole(self) -> Image:
        self.asked[:] = True
        return self.prepare(self.asked)

    def showing(self, window: Box) -> Image:
        """An array of the frame's size, of which only `window` may be read."""
        corners = np.add(window.xyxy, (-_REACH, -_REACH, _REACH + TILE, _REACH + TILE)) // TILE
        left, top, right, bottom = corners.clip(0, self.asked.shape[::-1] * 2).astype(int)
        self.asked[top:bottom, left:right] = True
        return self.prepare(self.asked)

    def prepare(self, tiles: Mask) -> Image:
        """Convert those of `tiles` that are missing. It does not count as looking at them."""
        with self._lock:
            if self._convert is None:
                return self._image
            (height, width, _), wanted = self.shape, tiles & self._missing
            blocks = cv2.connectedComponentsWithStats(wanted.view(np.uint8))[2][1:, :4]
            if tiles.all() or blocks[:, 2] @ blocks[:, 3] > _WHOLE_FROM * tiles.size:
                self._image, self._convert = self._all_by(self._convert), None
                return self._image
            if not self._image.size:
                self._image = np.empty(self.shape, np.uint8)
            for x, y, w, h in blocks.tolist():
                span = np.s_[y * TILE : min((y + h) * TILE, height), x * TILE : min((x + w) * TILE, width)]
                self._image[span] = self._convert(*span)
                self._missing[y : y + h, x : x + w] = False
            return self._image

    def copy(self) -> "Pixels":
        """The same pixels, safe from later changes to this picture or its source."""
        if (convert := self._convert) is None:
            return self._image.copy()
        return self._all_by(convert) if self._borrowed else Picture(*self.shape[:2], convert)

    def _all_by(self, convert: Convert) -> Image:
        return np.ascontiguousarray(convert(slice(0, self.shape[0]), slice(0, self.shape[1])))


Pixels: TypeAlias = Image | Picture


def pixels_in(frame: Pixels, window: Box) -> Image:
    """An array of the frame's size, of which only `window` may be read."""
    return frame.showing(window) if isinstance(frame, Picture) else frame


def all_pixels(frame: Pixels) -> Image:
    return frame.whole() if isinstance(frame, Picture) else frame
