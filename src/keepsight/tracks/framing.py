"""Which part of each frame a render shows, and at what size."""

import dataclasses
import math
from fractions import Fraction

import cv2
import numpy as np

from keepsight.arrays import Array, Floats, Image
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.media.footage import Footage
from keepsight.media.frames import check_size
from keepsight.methods.base import Result
from keepsight.tracks.saved import SavedTrack
from keepsight.tracks.scaling import Size

CROP_MARGIN = 1.5
STEADYING = 0.2  # seconds; the deviation of the Gaussian that smooths a crop's path
_MOST_STEADYING = 200  # frames; the cost grows with it


@dataclasses.dataclass(frozen=True)
class Crop:
    size: Size
    corners: Array  # (frames, 2): left and top, in whole pixels


def following_crop(
    track: SavedTrack,
    footage: Footage,
    size: Size | None = None,
    aspect: Fraction | None = None,
    *,
    largest: bool = False,
) -> Crop:
    """A window of one size that glides after the target, and across the stretches in which it is lost.

    Without a `size`, it fits around the target or is the `largest` that fits in the frame. `aspect` is its width over
    its height as a player shows it.
    """
    if len(track.labels) > 1:
        raise InputError(f"a crop follows one target; choose with --target from {', '.join(map(repr, track.labels))}")
    seen = np.fromiter(((row.frame, *row.box.centre, *row.box[2:]) for row in track.rows() if row.visible), (float, 5))
    if not len(seen):
        raise InputError(f"{track.labels[0]!r} is never visible, so there is nothing to follow")
    whole = np.array([footage.width, footage.height])
    if size is not None and (whole < size).any():
        raise InputError(f"a crop of {size[0]}x{size[1]} does not fit in the video's {whole[0]}x{whole[1]}")
    least = whole if largest else CROP_MARGIN * seen[:, 3:].max(0).clip(8)
    sides = np.array(size or _sides(least, whole, aspect and aspect / footage.playback.pixel_aspect), int)
    path = np.column_stack([np.interp(np.arange(footage.length), seen[:, 0], column) for column in seen[:, 1:].T])
    centres, slack = np.ascontiguousarray(path[:, :2]), np.maximum(sides - path[:, 2:], 0) / 2
    spread = min(STEADYING * float(footage.playback.rate), _MOST_STEADYING)
    kernel = 1, 2 * min(math.ceil(3 * spread), footage.length) + 1
    steady = cv2.GaussianBlur(centres, kernel, 1, sigmaY=spread, borderType=cv2.BORDER_REPLICATE)
    corners = steady.clip(centres - slack, centres + slack) - sides / 2
    return Crop((int(sides[0]), int(sides[1])), corners.round().clip(0, whole - sides).astype(int))


def _sides(least: Floats, whole: Array, aspect: Fraction | None) -> Floats:
    """At least `least`, as far as the frame allows. They are even, as a video's must be."""
    if aspect is None:
        sides = 2 * np.ceil(least / 2)
    else:
        shape = np.array([float(aspect), 1])
        sides = 2 * np.round(shape * min((least / shape).max(), (whole / shape).min()) / 2)
    return np.minimum(sides.clip(2), np.maximum(whole - whole % 2, 1))


class Framing:
    """From a source's frame to the render's. With a `size`, the picture is fitted into it, between black bars."""

    def __init__(self, footage: Footage, crop: Crop | None, size: Size | None) -> None:
        self._crop, self._window = crop, crop.size if crop else (footage.width, footage.height)
        self.size = self._picture = self._window
        self.pixel_aspect = footage.playback.pixel_aspect
        if size is not None:
            check_size(*size, "the new video")
            shown = np.multiply(self._window, (float(self.pixel_aspect), 1))
            scale = (size / shown).min()
            # A window's even sides are slightly off its aspect ratio, which is not worth a bar.
            fitted = np.where(size - scale * shown <= 2 * max(scale, 1), size, (scale * shown).round().clip(1))
            self.size, self._picture, self.pixel_aspect = size, (int(fitted[0]), int(fitted[1])), Fraction(1)
        self._bars = np.subtract(self.size, self._picture) // 2

    def image(self, image: Image, frame: int) -> Image:
        (left, top), (width, height) = self._corner(frame), self._window
        image = image[top : top + height, left : left + width]
        if self._picture != self._window:
            shrinks = self._picture[0] <= width and self._picture[1] <= height
            image = cv2.resize(image, self._picture, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
        if self._picture != self.size:
            (left, top), (right, bottom) = self._bars, np.subtract(self.size, self._picture) - self._bars
            image = cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT)
        return np.ascontiguousarray(image)

    def result(self, result: Result, frame: int) -> Result:
        def moved(points: Floats) -> Floats:
            return (points - self._corner(frame)) * np.divide(self._picture, self._window) + self._bars

        box = Box.around(moved(np.reshape(result.box.xyxy, (2, 2))))
        polygon = None if result.polygon is None else moved(result.polygon)
        mask = None if result.mask is None else self.image(result.mask.view(np.uint8), frame) > 0
        return dataclasses.replace(result, box=box, polygon=polygon, mask=mask)

    def _corner(self, frame: int) -> Array:
        return self._crop.corners[frame] if self._crop else np.zeros(2, int)
