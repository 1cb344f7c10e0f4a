"""From deep samples, such as a thermal camera's, to 8 bits."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.arrays import Array, Image

SAMPLED_FRAMES = 8  # spread over the whole source, so that its levels do not depend on where a run starts
_MOST_PIXELS = 2**18  # of each frame, for the percentiles


class Levels(NamedTuple):
    """The samples that are shown as black and as white."""

    black: float
    white: float

    def shown(self, samples: Array) -> Image:
        """From (height, width) or (height, width, 3). A NaN, which marks a pixel without a reading, is black."""
        raised = np.fmax(np.subtract(samples, self.black, dtype=np.float32), 0)
        span = self.white - self.black
        image = cv2.convertScaleAbs(np.minimum(raised, span, out=raised), alpha=255 / span)
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image


def choose_levels(pictures: Iterable[Array]) -> Levels:
    """The whole range of the samples' type if they make fair use of it, and otherwise the band that they lie in."""
    kept, extremes, whole = [], [], None
    for samples in pictures:
        whole = 65535 if samples.dtype.char == "H" else 1 if samples.dtype.kind == "f" else None
        values: Array = samples.astype(np.float32)
        if (finite := np.isfinite(values)).any():
            values[~finite] = values[finite].min()
            values = cv2.medianBlur(values, 3).ravel()  # away with dead and hot pixels, rows and columns
            kept.append(values[:: len(values) // _MOST_PIXELS | 1].copy())
            extremes += [float(values.min()), float(values.max())]
    if not kept:
        return Levels(0, whole or 1)
    low, high = np.percentile(np.concatenate(kept), [0.1, 99.9]).tolist()
    # A small warm target may lie outside the band, but a flame or the sun must not flatten all else.
    room = high - low or np.inf
    low, high = max(min(extremes), low - room), min(max(extremes), high + room)
    if whole and -0.05 * whole <= low and whole / 4 < high <= 1.05 * whole and high - low > whole / 8:
        return Levels(0, whole)
    return Levels(low, high) if high > low else Levels(0, max(whole or 1, high))
