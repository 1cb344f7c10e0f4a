"""A 4 x 4 filter on stacks of maps, as one matrix product over the channels and sixteen shifted sums."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keepsight.arrays import Floats
from keepsight.methods.filters.config import FILTER_SIDE

_PADDING = FILTER_SIDE // 2


def correlate(samples: Floats, taps: Floats, side: int) -> Floats:
    """Scores (samples, side, side) of square maps (samples, cells, cells, channels) under a filter (channels, 16).

    The maps have two cells of zeros around them, so `side` is at most cells + 1.
    """
    count, cells, _, channels = samples.shape
    by_tap = (taps.T @ samples.reshape(-1, channels).T).reshape(FILTER_SIDE, FILTER_SIDE, count, cells, cells)
    scores = np.zeros((count, cells + FILTER_SIDE - 1, cells + FILTER_SIDE - 1), by_tap.dtype)
    for row, column in np.ndindex(FILTER_SIDE, FILTER_SIDE):
        top, left = FILTER_SIDE - 1 - row, FILTER_SIDE - 1 - column
        scores[:, top : top + cells, left : left + cells] += by_tap[row, column]
    return scores[:, _PADDING - 1 : _PADDING - 1 + side, _PADDING - 1 : _PADDING - 1 + side]


def correlate_back(samples: Floats, upstream: Floats) -> Floats:
    """The transpose of `correlate` as a function of the filter: from (samples, side, side) to (channels, 16)."""
    _, cells, _, channels = samples.shape
    margin = (_PADDING - 1, _PADDING + cells - upstream.shape[1])
    windows = sliding_window_view(np.pad(upstream, ((0, 0), margin, margin)), (cells, cells), (1, 2))
    by_tap = windows[:, ::-1, ::-1].transpose(1, 2, 0, 3, 4).reshape(FILTER_SIDE**2, -1)
    return (by_tap @ samples.reshape(-1, channels)).T
