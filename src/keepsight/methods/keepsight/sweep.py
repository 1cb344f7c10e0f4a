"""Where to look for a lost target: one window a frame, nearest first, until the whole frame has been seen."""

import math

import numpy as np

from keepsight.geometry.boxes import Box

STRIDE = 0.7  # of a window's side, so that a target on the edge of one lies inside the next


def sweep_window(last: Box, turn: int, width: int, height: int) -> Box:
    """The window for attempt number `turn`. It has the size of `last`, the window in which the target was lost."""
    columns, rows = _centres(width, last.w), _centres(height, last.h)
    centres = np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2)
    nearest_first = np.hypot(*(centres - last.centre).T).argsort(kind="stable")
    return Box.at(centres[nearest_first[turn % len(centres)]], last.w, last.h)


def _centres(length: float, side: float) -> list[float]:
    count = math.ceil(length / (STRIDE * side))
    return [(index + 0.5) * length / count for index in range(count)]
