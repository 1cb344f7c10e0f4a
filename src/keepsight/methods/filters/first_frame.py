"""Many training patches from the first frame alone."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from keepsight.arrays import Floats
from keepsight.methods.filters.config import OnlineFilterConfig

FIXED_SHIFT = 0.3  # of the patch's side
RANDOM_SHIFT = 1 / 6  # at most
DROPOUT = 0.2


def augmented_patches(
    wide: Floats, config: OnlineFilterConfig, rng: Generator
) -> Iterator[tuple[Floats, tuple[int, int]]]:
    """Patches from the middle of one that is twice as wide, each with the x and y by which its content moved.

    The first is unchanged.
    """
    size = config.search_size
    far = int(FIXED_SHIFT * size)
    for shift in ((0, 0), (far, far), (far, -far), (-far, far), (-far, -far)):
        yield _middle(wide, size, shift), shift
    reach = RANDOM_SHIFT * size if config.random_shifts else 0
    for changed in _changed(wide, config):
        shift = int(rng.uniform(-reach, reach)), int(rng.uniform(-reach, reach))
        yield _middle(changed, size, shift), shift


def with_dropout(sample: Floats, rng: Generator) -> Floats:
    """A map (rows, columns, channels) with some channels zeroed, and the others scaled to make up for them."""
    return sample * (rng.random(sample.shape[-1]) >= DROPOUT) / (1 - DROPOUT)


def _changed(wide: Floats, config: OnlineFilterConfig) -> Iterator[Floats]:
    yield cv2.flip(wide, 1)
    for deviations in config.blurs:
        vertical, horizontal = (cv2.getGaussianKernel(2 * math.ceil(2 * sigma) + 1, sigma) for sigma in deviations)
        yield cv2.sepFilter2D(wide, -1, horizontal, vertical, borderType=cv2.BORDER_CONSTANT)
    side = len(wide)
    for degrees in config.rotations:
        turn = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), degrees, 1)
        yield cv2.warpAffine(wide, turn, (side, side), borderMode=cv2.BORDER_REPLICATE)


def _middle(wide: Floats, size: int, shift: tuple[int, int]) -> Floats:
    left, top = (size // 2 - moved for moved in shift)
    return np.ascontiguousarray(wide[top : top + size, left : left + size])
