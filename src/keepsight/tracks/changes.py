"""Sudden changes along a track. A jump to a look-alike keeps a high score, but it shows as one of these."""

import math
from collections import deque
from statistics import median

import cv2
import numpy as np

from keepsight.arrays import Array, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.windows import sample_window

# A change is sudden if it is above its floor, and UNUSUAL times the median of the last few. The values were chosen on
# training clips with look-alikes, so that each kind marks at most 1% of the frames that were tracked well.
FLOORS = {
    "place": 0.25,  # from where the recent motion leads, in sides of the box
    "size": 0.3,  # the logarithm of the ratio of either side
    "appearance": 0.4,  # 0 for the same picture, and about 1 for an unrelated one
}
UNUSUAL = 3
_RECENT, _RECENT_MOVES = 7, 3
_CELLS = 8  # along each side of the picture that is compared
_NOISE = 5.0  # grey levels; keeps a plain patch from differing by its noise alone


class ChangeDetector:
    """Takes the boxes in which one tracker saw its target, in the order of tracking."""

    def __init__(self) -> None:
        self._box: Box | None = None
        self._look: Array | None = None
        self._moves = deque([0j] * _RECENT_MOVES, _RECENT_MOVES)
        self._recent = {kind: deque([0.0] * _RECENT, _RECENT) for kind in FLOORS}

    def sudden(self, box: Box, image: Image | None = None) -> str:
        """The kind of sudden change since the last box, or "". Without its frame, appearance is not compared."""
        if not box.area > 0:
            return ""
        before, look_before = self._box or box, self._look
        self._box, self._look = box, None if image is None else _look(image, box)
        move = complex(*box.centre) - complex(*before.centre)
        expected = complex(median(each.real for each in self._moves), median(each.imag for each in self._moves))
        self._moves.append(move)
        changes = {
            "place": abs(move - expected) / math.sqrt(before.area),
            "size": max(abs(math.log(box.w / before.w)), abs(math.log(box.h / before.h))),
            "appearance": 0.0 if self._look is None or look_before is None else _difference(self._look, look_before),
        }
        found = [kind for kind in FLOORS if changes[kind] > max(FLOORS[kind], UNUSUAL * median(self._recent[kind]))]
        for kind, change in changes.items():
            self._recent[kind].append(change)
        return found[0] if found else ""


def _look(image: Image, box: Box) -> Array:
    cells = cv2.resize(sample_window(image, box, 2 * _CELLS), (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).ravel()
    return np.asarray(cells - cells.mean())


def _difference(first: Array, second: Array) -> float:
    energy = first @ first + second @ second + 2 * first.size * _NOISE**2
    return float((first - second) @ (first - second) / energy)
