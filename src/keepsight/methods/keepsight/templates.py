"""A target's templates as the network encoded them, packed so that hundreds of targets fit in memory."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from keepsight.arrays import Array, Floats
from keepsight.runtime.network import Arrays


class Template(NamedTuple):
    coverage: Floats  # (1, cells), the target's share of each cell
    features: Floats  # (1, cells, width)
    cache: Array  # (2 * joint blocks, 1, heads, tokens, head width): their keys and values, as multiples of `steps`
    steps: Floats

    @classmethod
    def pack(cls, coverage: Floats, outputs: Arrays) -> Self:
        """16-bit integers are finer than float16, and NumPy widens them several times faster."""
        features, cache = outputs[0], np.stack(outputs[1:])
        steps = np.abs(cache).max((1, 2, 3, 4), keepdims=True, initial=1e-6) / np.iinfo(np.int16).max
        return cls(coverage, features, np.rint(cache / steps).astype(np.int16), steps)


def joined(templates: Sequence[Template]) -> Arrays:
    """The inputs of the search graph that stand for these templates."""
    coverage, features, caches, steps = zip(*templates, strict=True)
    *outer, tokens, width = caches[0].shape
    cache = np.empty((*outer, len(templates), tokens, width), steps[0].dtype)
    for place in range(len(templates)):
        np.multiply(caches[place], steps[place], out=cache[..., place, :, :])
    return np.concatenate(coverage, -1), np.concatenate(features, -2), *cache.reshape(*outer, -1, width)
