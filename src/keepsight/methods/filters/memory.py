"""The samples that an online filter is trained on."""

import numpy as np

from keepsight.arrays import Floats


class SampleMemory:
    """A fixed number of slots, of which the first `count` are in use. The first frame's samples are never replaced.

    Attributes:
        samples: (slots, cells, cells, channels).
        centres: (slots, 2), the target's x and y in cells.
        spreads: (slots,), each label's width relative to the usual one.
        weights: (slots,), 0 for a free slot.
    """

    def __init__(self, samples: Floats, centres: Floats, slots: int, floor: float) -> None:
        """Start with the first frame's samples, whose weights together will not fall below `floor`."""
        self._first = self.count = len(samples)
        self._floor = floor
        self._latest: int | None = None
        self.samples = np.zeros((slots, *samples.shape[1:]), samples.dtype)
        self.centres, self.weights = np.zeros((slots, 2), samples.dtype), np.zeros(slots, samples.dtype)
        self.spreads = np.ones(slots, samples.dtype)
        self.samples[: self.count], self.centres[: self.count] = samples, centres
        self.weights[: self.count] = 1 / self.count

    def add(self, sample: Floats, centre: Floats, spread: float, rate: float) -> None:
        """Store a sample in a free slot or else in place of the lightest. Older ones fade by about `rate`."""
        weights, first = self.weights, self._first
        slot = self.count if self.count < len(weights) else first + int(weights[first:].argmin())
        if self._latest is None:
            weights /= 1 - rate
            weights[slot] = rate
        else:
            weights[slot] = weights[self._latest] / (1 - rate)
        weights /= weights.sum()
        if weights[:first].sum() < self._floor:
            weights /= self._floor + weights[first:].sum()
            weights[:first] = self._floor / first
        self.samples[slot], self.centres[slot], self.spreads[slot] = sample, centre, spread
        self._latest, self.count = slot, max(self.count, slot + 1)
