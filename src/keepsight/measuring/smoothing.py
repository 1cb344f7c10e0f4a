"""Local quadratic regression over true times, which is exact for a steady acceleration at any frame rate."""

import numpy as np

from keepsight.arrays import Floats

_LONGEST_WINDOW = 0.5  # seconds
_WINDOW_FRAMES = 30  # a high frame rate was chosen to show quick changes, so its window is shorter


def default_window(times: Floats) -> float:
    """In seconds, for frames at these times."""
    return (
        min(_LONGEST_WINDOW, _WINDOW_FRAMES * float(np.median(np.diff(times)))) if len(times) > 1 else _LONGEST_WINDOW
    )


def smoothed(times: Floats, points: Floats, window: float) -> tuple[Floats, Floats]:
    """Positions and velocities (n, 2) from `points` at increasing `times`. A `window` of 0 keeps the positions."""
    count = len(times)
    if count == 1:
        return points, np.full_like(points, np.nan)
    if window == 0 or count == 2:
        return points, np.gradient(points, times, axis=0)
    # Near an end the window keeps its width by reaching further inwards. A parabola needs three points.
    reach = np.maximum(window / 2, window - np.minimum(times - times[0], times[-1] - times))
    middle = np.arange(count).clip(1, count - 2)
    reach = np.maximum(reach, 1.5 * np.maximum(times - times[middle - 1], times[middle + 1] - times))
    first, stop = np.searchsorted(times, times - reach), np.searchsorted(times, times + reach)
    moments, sums = np.zeros((count, 5)), np.zeros((count, 3, 2))
    for offset in range((stop - first).max()):
        at = np.flatnonzero(first + offset < stop)
        neighbours = first[at] + offset
        lag = (times[neighbours] - times[at]) / reach[at]
        terms = (1 - abs(lag[:, None]) ** 3) ** 3 * np.vander(lag, 5, increasing=True)  # Cleveland's tricube weights
        moments[at] += terms
        sums[at] += terms[:, :3, None] * (points[neighbours] - points[at])[:, None]
    fit = np.linalg.solve(moments[:, [[0, 1, 2], [1, 2, 3], [2, 3, 4]]], sums)
    return points + fit[:, 0], fit[:, 1] / reach[:, None]
