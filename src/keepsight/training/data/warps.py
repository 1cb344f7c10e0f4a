"""Random changes of shape, and drawing a picture through one."""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.windows import PADDING_COLOUR
from keepsight.training.data.instances import Matte


def random_linear(rng: Generator, *, turn: float, stretch: float, mirror: float = 0.0) -> Floats:
    """A 2 x 2 map that keeps areas.

    Args:
        turn: deviation of the angle, in radians.
        stretch: deviation of the log stretch along a random axis.
        mirror: probability of a left-right flip.
    """
    axis, amount = _rotation(rng.normal(0, 0.5)), math.exp(rng.normal(0, stretch))
    flip = np.diag([-1.0 if rng.random() < mirror else 1.0, 1.0])
    return _rotation(rng.normal(0, turn)) @ axis @ np.diag([amount, 1 / amount]) @ axis.T @ flip


def _rotation(angle: float) -> Floats:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


@dataclass(frozen=True)
class Warp:
    """From a picture to the scene, whose unit is about the target's size: a linear map, then smooth ripples."""

    anchor: Floats  # (2,), the picture's point that lands on `place`
    linear: Floats  # (2, 2)
    place: Floats  # (2,)
    ripples: Floats  # (3, 2, 2): amplitude, frequency and phase, by displaced axis and by the axis they run along

    @classmethod
    def random(cls, rng: Generator, outline: Floats, linear: Floats, bend: float) -> Self:
        """Put an outline's centre at the origin with unit size, apply `linear`, and bend it by about `bend` units."""
        box = Box.around(outline)
        ripples = np.stack([rng.normal(0, bend, (2, 2)), rng.uniform(1.5, 5, (2, 2)), rng.uniform(0, 7, (2, 2))])
        # Steeper ripples would fold the picture over itself.
        ripples[0] = np.clip(ripples[0], -0.4 / ripples[1], 0.4 / ripples[1])
        return cls(np.array(box.centre), linear / math.sqrt(box.area), np.zeros(2), ripples)

    def moved(self, place: Floats, scale: float = 1.0) -> Self:
        return replace(self, place=place, linear=self.linear * scale)

    def points(self, points: Floats) -> Floats:
        """Where points (n, 2) of the picture land in the scene."""
        straight = (points - self.anchor) @ self.linear.T + self.place
        amplitude, frequency, phase = self.ripples
        bent = straight
        for _ in range(6):  # the ripples are defined from scene to picture, so invert them by iteration
            bent = straight - (amplitude * np.sin(frequency * bent[:, None] + phase)).sum(-1)
        return bent

    def draw_matte(self, matte: Matte, window: Box, size: int) -> Image:
        return replace(self, anchor=self.anchor - matte.corner).draw(matte.levels, window, size)

    def draw(self, levels: list[Image], window: Box, size: int, *, reflect: bool = False, black: bool = False) -> Image:
        """The scene's `window` as a (size, size) image, from the pyramid level that is nearest in scale."""
        inverse = np.linalg.inv(self.linear)
        step = math.sqrt(abs(np.linalg.det(inverse)) * window.area) / size
        level = int(np.clip(math.log2(step) + 0.25, 0, len(levels) - 1))
        centres = (np.arange(size) + 0.5) / size
        scene = np.stack([window.x + centres * window.w, window.y + centres * window.h])
        amplitude, frequency, phase = self.ripples[..., None]
        # Each picture coordinate is a function of the column plus a function of the row.
        parts = amplitude * np.sin(frequency * scene + phase) + np.eye(2)[..., None] * (scene - self.place[:, None])
        parts = np.einsum("ij,jkn->ikn", inverse, parts)
        parts[:, 0] += self.anchor[:, None] - 0.5 * 2**level
        map_x, map_y = (by_column + by_row[:, None] for by_column, by_row in (parts / 2**level).astype(np.float32))
        border = cv2.BORDER_REFLECT if reflect else cv2.BORDER_CONSTANT
        outside = PADDING_COLOUR if levels[0].ndim == 3 and not black else (0, 0, 0)
        return cv2.remap(levels[level], map_x, map_y, cv2.INTER_LINEAR, borderMode=border, borderValue=outside)
