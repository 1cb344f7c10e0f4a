"""What a protocol is: how a tracker is run, how its results are stored, and how they are scored."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from keepsight.arrays import Floats
from keepsight.datasets import Sequence
from keepsight.errors import InputError
from keepsight.evaluation.follower import Follower

# Sums from which every measure follows. Tallies add up, so one formula scores a sequence, a subset or a resample.
Tally: TypeAlias = dict[str, Floats | float]
# The contents of result files, by their paths in the results folder.
Files: TypeAlias = dict[str, bytes]


class Curve(NamedTuple):
    """`measure` names the number that sums the curve up."""

    x_label: str
    y_label: str
    x: Floats
    y: Floats
    measure: str


class Protocol(ABC):
    """One benchmark's rules, with the quirks of the toolkit that it follows.

    Attributes:
        headline: the measure that ranks trackers.
        needs_masks: a box is not enough.
    """

    name: str
    toolkit: str
    headline: str
    needs_masks = False

    @property
    def for_parts(self) -> str:
        """The measure shown for one sequence or a few. EAO means little there."""
        return "accuracy" if self.headline == "eao" else self.headline

    def check(self, sequence: Sequence) -> None:
        """Refuse a sequence that lacks what this protocol needs."""
        if not sequence.visible.any():
            raise InputError(f"{sequence.source}: the target is absent in every frame")

    @abstractmethod
    def run(self, follower: Follower, sequence: Sequence) -> Files: ...

    @abstractmethod
    def tally(self, sequence: Sequence, folder: Path) -> Tally:
        """Read and measure one sequence's results."""

    @abstractmethod
    def worst(self, sequence: Sequence) -> Tally:
        """The tally of a sequence on which the tracker broke down: it weighs as usual, and earns nothing."""

    @abstractmethod
    def measures(self, total: Tally) -> dict[str, float]: ...

    @abstractmethod
    def curves(self, total: Tally) -> dict[str, Curve]: ...

    @abstractmethod
    def first_run(self, sequence: Sequence, folder: Path) -> Floats:
        """The boxes (n, 4) of the run that goes forward from the start, NaN where it gave none."""

    def tallies(self, results: list[tuple[Sequence, Path | None]]) -> list[Tally]:
        """The tallies of sequences that are scored together. A folder of None marks a breakdown."""
        return [
            self.worst(sequence) if folder is None else self.tally(sequence, folder) for sequence, folder in results
        ]


def total(tallies: Iterable[Tally]) -> Tally:
    first, *others = tallies
    return {key: sum((other[key] for other in others), value) for key, value in first.items()}


def ratio(numerator: Floats | float, denominator: Floats | float) -> float:
    """NaN where there is nothing to measure."""
    return float(numerator / denominator) if denominator else float("nan")


def share_above(values: Floats, thresholds: Floats) -> Floats:
    return np.asarray((values > thresholds[:, None]).mean(1)) if len(values) else np.zeros(len(thresholds))


def share_within(values: Floats, thresholds: Floats) -> Floats:
    return np.asarray((values <= thresholds[:, None]).mean(1)) if len(values) else np.zeros(len(thresholds))


def check_length(file: Path, rows: int, expected: int) -> None:
    if rows != expected:
        raise InputError(f"{file}: has {rows} rows, but {expected} are needed, one for each frame")


def first_visible(sequence: Sequence) -> int:
    return int(sequence.visible.argmax())
