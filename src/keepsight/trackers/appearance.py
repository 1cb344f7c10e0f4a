"""An online filter, as in DWOP-EFO, on the network's own tokens: what tells this target from its surroundings."""

from typing import NamedTuple, Self

import numpy as np

from keepsight.arrays import Floats

RIDGE = 0.02  # beside unit features, whose weights add up to 1


class Evidence(NamedTuple):
    """The sums of a weighted least-squares fit. They take the same room however many frames went into them."""

    products: Floats  # (width, width)
    targets: Floats  # (width,)

    @classmethod
    def of(cls, features: Floats, coverage: Floats) -> Self:
        """From one window's features (cells, width) and the target's share (cells,) of each cell."""
        weights = (0.3 * coverage**2 / max((coverage**2).sum(), 1e-6) + 0.7 / len(coverage)).astype(np.float32)
        weighted = features.T * weights
        return cls(weighted @ features, weighted @ coverage.astype(np.float32))

    def mixed(self, other: Self, share: float) -> Self:
        return type(self)(*(ours + share * (theirs - ours) for ours, theirs in zip(self, other, strict=True)))

    def filter(self, ridge: float = RIDGE) -> Floats:
        """The vector whose product with a cell's features estimates the target's share of it."""
        return np.linalg.solve(
            self.products + ridge / len(self.targets) * np.eye(len(self.targets), dtype=np.float32), self.targets
        )


def means_within(values: Floats, corners: Floats) -> Floats:
    """The mean of a map (n, n) inside each box (count, 4: left, top, right, bottom in cells)."""
    edges = np.arange(len(values) + 1)
    across, down = (np.diff(edges.clip(corners[:, axis, None], corners[:, axis + 2, None])) for axis in (0, 1))
    return ((down @ values) * across).sum(1) / np.maximum(down.sum(1) * across.sum(1), 1e-6)
