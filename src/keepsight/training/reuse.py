"""Using staged scenes more than once, for a device that trains faster than the processors can stage."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

Staged = TypeVar("Staged")


class ScenePool(Generic[Staged]):
    """Draws among `count` scenes, each of which depends on its number alone. Without a count, every scene is new."""

    def __init__(self, stage: Callable[[Generator], Staged], count: int | None) -> None:
        self._stage, self._count = stage, count
        self._kept: dict[int, Staged] = {}

    def draw(self, rng: Generator) -> Staged:
        return self._stage(rng) if self._count is None else self.scene(int(rng.integers(self._count)))

    def scene(self, number: int) -> Staged:
        if number not in self._kept:
            self._kept[number] = self._stage(np.random.default_rng(number))
        return self._kept[number]
