"""A target's templates as the network encoded them, packed so that hundreds of targets fit in memory."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from keepsight.arrays import Array, Floats
from keepsight.runtime.network import Arrays


@dataclass(frozen=True, eq=False)
class Template:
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


@lru_cache(2)  # one target's searches take turns with its checks by the first template
def joined(*templates: Template) -> Arrays:
    """The inputs of the search graph that stand for these templates."""
    *outer, tokens, width = templates[0].cache.shape
    cache = np.empty((*outer, len(templates), tokens, width), templates[0].steps.dtype)
    for place, template in enumerate(templates):
        np.multiply(template.cache, template.steps, out=cache[..., place, :, :])
    coverage = np.concatenate([template.coverage for template in templates], -1)
    features = np.concatenate([template.features for template in templates], -2)
    return coverage, features, *cache.reshape(*outer, -1, width)
