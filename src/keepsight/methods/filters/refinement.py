"""Sizing a box: candidates climb the gradient of the overlap network's prediction."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from keepsight.arrays import Floats
from keepsight.geometry.boxes import Box
from keepsight.methods.filters.config import OnlineFilterConfig

CENTRE_JITTER, SIDE_JITTER = 0.1, 0.5  # whole ranges, over the root of the box's area
AVERAGED = 3


def refine(
    box: Box, judge: Callable[[Floats], tuple[Floats, ...]], config: OnlineFilterConfig, rng: Generator
) -> Box | None:
    """The mean of the best candidates around `box`, or None if all turn out too thin. Boxes are in patch pixels.

    `judge` gives the predicted overlaps (1, n) of boxes (1, n, 4), and their gradients.
    """
    boxes = _candidates(box, config.random_candidates, rng)[None].astype(np.float32)
    for _ in range(config.refinement_steps):
        overlaps, gradients = judge(boxes)
        boxes = boxes + gradients * np.tile(boxes[..., 2:], 2)
    corners, sides = boxes[0, :, :2], np.maximum(boxes[0, :, 2:], 1)
    (kept,) = np.nonzero(sides.max(1) < config.max_aspect * sides.min(1))
    best = kept[np.argsort(-overlaps[0, kept], kind="stable")[:AVERAGED]]
    if not len(best):
        return None
    found = Box(*corners[best].mean(0).tolist(), *sides[best].mean(0).tolist())
    centre = np.add(box.centre, config.centre_rate * np.subtract(found.centre, box.centre))
    return Box.at(centre, found.w, found.h).sized_from(box, config.size_rate)


def _candidates(box: Box, count: int, rng: Generator) -> Floats:
    jitter = math.sqrt(box.area) * rng.uniform(-0.5, 0.5, (2, count, 2))
    sides = np.maximum(box[2:] + SIDE_JITTER * jitter[0], min(box.w, box.h) / 3)
    return np.vstack([box, np.hstack([box.centre + CENTRE_JITTER * jitter[1] - sides / 2, sides])])
