"""Choosing a peak of the filter's scores, and judging whether the frame is fit to learn from."""

from typing import Literal, NamedTuple

import numpy as np

from keepsight.arrays import Floats
from keepsight.methods.filters.config import PatchConfig

Flag = Literal["normal", "hard_negative", "uncertain", "not_found"]
NEIGHBOURHOOD = 2.2  # a peak owns this many times the target's sides
NEAR = 0.4  # of the map's side


class Peak(NamedTuple):
    position: Floats  # x and y on the map
    score: float  # the map's highest, whichever peak was chosen
    flag: Flag


def find_peak(scores: Floats, expected: Floats, target_sides: Floats, config: PatchConfig) -> Peak:
    """The target's peak on a square map. Its `expected` x and y, and its w and h, are in the map's own units."""
    first, best = _highest(scores)
    if not best >= config.not_found_score:
        return Peak(first, best, "not_found")
    reach = NEIGHBOURHOOD * target_sides / 2
    (left, top), (right, bottom) = np.round([first - reach, first + reach + 1]).clip(0).astype(int)
    others = scores.copy()
    others[top:bottom, left:right] = 0
    second, runner_up = _highest(others)
    if runner_up > config.distractor_ratio * best:
        first_near, second_near = (np.hypot(*peak - expected) < NEAR * len(scores) for peak in (first, second))
        if first_near == second_near:
            return Peak(first, best, "uncertain")
        return Peak(first if first_near else second, best, "hard_negative")
    rivalled = runner_up > max(config.hard_negative_ratio * best, config.not_found_score)
    return Peak(first, best, "hard_negative" if rivalled else "normal")


def _highest(scores: Floats) -> tuple[Floats, float]:
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    return np.array([column, row], np.float64), float(scores[row, column])
