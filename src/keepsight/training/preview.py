"""A sheet of training samples, to check by eye what a recipe will learn from."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from keepsight.arrays import Image, Mask
from keepsight.geometry.boxes import Box
from keepsight.methods.base import Result
from keepsight.tracks.drawing import draw_caption, draw_region, target_color

SIDE, GAP = 192, 4  # pixels
TILES_ACROSS = 8


class Tile(NamedTuple):
    """One picture of a sample."""

    image: Image
    label: str
    box: Box | None = None  # in fractions of the image
    mask: Mask | None = None

    @classmethod
    def searched(cls, image: Image, box: Box, visible: bool) -> Self:
        return cls(image, "search", box) if visible else cls(image, "absent")


def draw_sheet(samples: Sequence[Sequence[Tile]]) -> Image:
    """As many samples a row as fit."""
    strips = [np.hstack([*map(_drawn, tiles), np.full((SIDE + GAP, 3 * GAP, 3), 255, np.uint8)]) for tiles in samples]
    across = max(1, TILES_ACROSS // len(samples[0]))
    strips += [np.full_like(strips[0], 255)] * (-len(strips) % across)
    return np.vstack([np.hstack(strips[first : first + across]) for first in range(0, len(strips), across)])


def _drawn(tile: Tile) -> Image:
    image, colour = cv2.resize(tile.image, (SIDE, SIDE), interpolation=cv2.INTER_AREA), target_color(0)
    if tile.box is not None:
        mask = None if tile.mask is None else cv2.resize(tile.mask.astype(np.uint8), (SIDE, SIDE)) > 0
        draw_region(image, Result(tile.box.placed_in(Box(0, 0, SIDE, SIDE)), 1.0, True, mask), colour)
    draw_caption(image, "", 0, 0, colour, label=tile.label)
    return np.pad(image, ((0, GAP), (0, GAP), (0, 0)), constant_values=255)
