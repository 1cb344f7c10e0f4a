"""The patches of ATOM, DiMP and ToMP: floating point, with the frame's border repeated. Points are pixel indices."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from keepsight.arrays import Array, Floats, Image
from keepsight.geometry.boxes import Box

MAX_SHRINKING = 1.5  # of a window that is kept inside a frame too small for it


class Patch(NamedTuple):
    pixels: Floats  # (size, size, 3) float32, from 0 to 255
    low: Floats  # x and y of its first pixel in the frame, as the authors' code reckons them
    high: Floats  # the same, just past its last pixel


class PatchView(NamedTuple):
    """How a tracker converts between the frame and a patch. It need not be quite where the patch was cut."""

    centre: Floats  # (2,), in the frame
    scale: float  # frame pixels for each patch pixel
    size: int

    @classmethod
    def of(cls, patch: Patch) -> Self:
        size = len(patch.pixels)
        return cls((patch.low + patch.high - 1) / 2, float(patch.high[0] - patch.low[0]) / size, size)

    def to_patch(self, box: Box) -> Box:
        x, y = (index_centre(box) - self.centre) / self.scale + self.size / 2
        return Box.from_centre(x, y, box.w / self.scale, box.h / self.scale)

    def to_frame(self, box: Box) -> Box:
        """As in the authors' code, this is not quite the inverse of `to_patch`: it adds half a patch pixel."""
        centre = np.subtract(box.centre, (self.size - 1) / 2) * self.scale + self.centre
        return box_at(centre, box.w * self.scale, box.h * self.scale)


def index_centre(box: Box) -> Floats:
    """The box's centre, counted so that the middle of the first pixel is 0."""
    return np.subtract(box.centre, 0.5)


def box_at(centre: Floats, w: float, h: float) -> Box:
    """The inverse of `index_centre`."""
    return Box.from_centre(centre[0] + 0.5, centre[1] + 0.5, w, h)


def cut_patch(
    frame: Image, point: Floats, side: float, size: int, *, integer: bool = True, inside: bool = False
) -> Patch:
    """About `side` pixels around `point` (x, y), resized to `size`. A large window is first thinned to every nth pixel.

    The `integer` variant is that of the published results; the other is the authors' code since May 2022. With
    `inside`, as in ToMP, the window is shrunk a little and moved, so that less of it lies beyond the frame.
    """
    extent = np.array(frame.shape[1::-1])
    if inside:  # in float32, whose rounding decides between the frame's side and one pixel less
        wanted = np.float32(side)
        side = int(wanted / np.clip(wanted / np.float32(extent.max()), np.float32(1), np.float32(MAX_SHRINKING)))
    stride = max(1, int(side / size - 0.1))
    middle, phase = np.divmod(np.trunc(point).astype(int), stride)
    count = max(2, round(side / stride))
    before, after = ((count - 1) // 2, count // 2) if integer else ((count - 1) / 2, count / 2)
    low, high = middle - before, middle + after + 1
    if inside:
        shift = _shift_inside(low, high, -((phase - extent) // stride))
        low, high = low + shift, high + shift
    columns, rows = (
        _taken(int(start), int(stop), offset, stride, length)
        for start, stop, offset, length in zip(low, high, phase, extent, strict=True)
    )
    resized = cv2.resize(_picked(frame, rows, columns, stride).astype(np.float32), (size, size))
    return Patch(resized, low * stride, high * stride)


def _shift_inside(low: Array, high: Array, extent: Array) -> Array:
    """What moves a range within the frame or, if it is longer, makes it overhang both ends alike."""
    shift = np.maximum(0, -low) - np.maximum(0, high - extent)
    overhang = (np.maximum(0, -low - shift) + np.maximum(0, high + shift - extent)) // 2
    return np.where(overhang > 0, -overhang - low, shift)


def _taken(start: int, stop: int, phase: int, stride: int, length: int) -> Array:
    """The frame's indices for a range of its thinned pixels, whose first and last stand in for those beyond."""
    first = min(phase, length - 1)
    return first + stride * np.arange(start, stop).clip(0, (length - 1 - first) // stride)


def _picked(frame: Image, rows: Array, columns: Array, stride: int) -> Image:
    """Slicing first keeps the cost from growing with the frame."""
    left, top, right, bottom = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
    inside = frame[top:bottom:stride, left:right:stride]
    return inside.take((columns - left) // stride, 1).take((rows - top) // stride, 0)
