"""From result files to scores, and to intervals for the differences between trackers."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.arrays import Floats
from keepsight.errors import InputError
from keepsight.evaluation.protocols import Protocol
from keepsight.evaluation.protocols.base import Curve, Tally, total
from keepsight.evaluation.selection import Selection
from keepsight.evaluation.store import RUN_FILE, Store, dataset_folder

RESAMPLES = 2000


@dataclass(frozen=True)
class Results:
    """One tracker's result folder for each dataset, and the error for each sequence on which it broke down."""

    label: str
    folders: dict[str, Path]
    failures: dict[str, str] = field(default_factory=dict)

    def as_json(self) -> dict[str, dict[str, str]]:
        return {"results": {name: str(folder) for name, folder in self.folders.items()}, "failures": self.failures}


@dataclass(frozen=True)
class Scores:
    """`tallies` are by sequence. The speed is known only for results that keepsight made.

    With several seeds, `repeats` holds the scores of each, the tallies are their means, and the files the first's.
    """

    results: Results
    protocol: Protocol
    tallies: dict[str, Tally]
    ms_per_frame: float | None
    repeats: tuple["Scores", ...] = ()

    @property
    def label(self) -> str:
        return self.results.label

    def measures(self, keys: Iterable[str] | None = None) -> dict[str, float]:
        """Over these sequences, or over all."""
        summed = total(self.tallies[key] for key in (self.tallies if keys is None else keys))
        return {name: float(value) for name, value in self.protocol.measures(summed).items()}

    def curves(self) -> dict[str, Curve]:
        return self.protocol.curves(total(self.tallies.values()))


class Difference(NamedTuple):
    """`second` minus `first` in the headline measure, with its 95% interval."""

    first: str
    second: str
    value: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        return "higher" if self.low > 0 else "lower" if self.high < 0 else "not settled"


def results_in(folder: Path, label: str, selection: Selection) -> Results:
    """Existing results: in `folder` itself, or in a folder for each dataset under it. One pass may also be one file."""
    if not folder.exists():
        raise InputError(f"{folder}: no such folder of results")
    if folder.is_file() and len(selection.items) > 1:
        raise InputError(f"{folder}: is one file, but the truth has {len(selection.items)} sequences; name a folder")
    folders = {}
    for dataset in selection.datasets:
        places = dataset_folder(folder, dataset), folder / dataset.name
        nested = [place for place in places if (place / RUN_FILE).exists()]
        folders[dataset.name] = nested[0] if nested else places[1] if len(selection.datasets) > 1 else folder
    for item in selection.items:
        Store(folders[item.dataset.name]).check_current(item.sequence)
    return Results(label, folders)


def score_results(selection: Selection, results: Results) -> Scores:
    protocol, items = selection.protocol, selection.items
    if selection.withheld:
        raise InputError(
            f"{items[0].sequence.source} has truth for the first frame only; its server scores it, see keepsight submit"
        )
    for item in items:
        protocol.check(item.sequence)
    found = [
        (item.sequence, None if item.key in results.failures else results.folders[item.dataset.name]) for item in items
    ]
    tallies = dict(zip((item.key for item in items), protocol.tallies(found), strict=True))
    timings = [timing for sequence, folder in found if folder and (timing := Store(folder).timing(sequence))]
    frames = sum(timing.frames for timing in timings)
    speed = 1000 * sum(timing.seconds for timing in timings) / frames if frames else None
    return Scores(results, protocol, tallies, speed)


def averaged(runs: list[Scores]) -> Scores:
    """One tracker's scores, from its runs with different seeds."""
    if len(runs) == 1:
        return runs[0]
    first, speeds = runs[0], [run.ms_per_frame for run in runs if run.ms_per_frame]
    sums = {key: total(run.tallies[key] for run in runs) for key in first.tallies}
    tallies = {key: {name: value / len(runs) for name, value in tally.items()} for key, tally in sums.items()}
    failures = {key: error for run in runs for key, error in run.results.failures.items()}
    results = replace(first.results, failures=failures)
    return Scores(results, first.protocol, tallies, sum(speeds) / len(speeds) if speeds else None, tuple(runs))


def differences(everyone: list[Scores]) -> list[Difference]:
    """For each pair of trackers, a paired bootstrap over sequences, and over seeds. One sequence gives none."""
    count = len(everyone[0].tallies)
    if len(everyone) < 2 or count < 2:
        return []
    rng = np.random.default_rng(0)
    weights = _resampled(rng, count)
    headlines = [_weighted_headlines(scores, weights, rng) for scores in everyone]
    found = []
    for (first, a), (second, b) in combinations(zip(everyone, headlines, strict=True), 2):
        if np.isfinite(gaps := b - a)[0]:
            low, high = np.nanpercentile(gaps[1:], [2.5, 97.5])
            found.append(Difference(first.label, second.label, float(gaps[0]), float(low), float(high)))
    return found


def _resampled(rng: np.random.Generator, count: int) -> Floats:
    """How often each of `count` things is drawn: once in the first row, and with replacement in the others."""
    return np.vstack([np.ones(count), rng.multinomial(count, np.full(count, 1 / count), RESAMPLES)])


def _weighted_headlines(scores: Scores, weights: Floats, rng: np.random.Generator) -> Floats:
    """The headline measure under each row of weights (rows, sequences), each with its own draw of the seeds."""
    runs = scores.repeats or (scores,)
    shares = _resampled(rng, len(runs)) / len(runs)
    crossed = (shares[:, :, None] * weights[:, None]).reshape(len(weights), -1)
    tallies = [tally for run in runs for tally in run.tallies.values()]
    sums = {key: crossed @ np.array([tally[key] for tally in tallies], np.float64) for key in tallies[0]}
    totals: Iterable[Tally] = (dict(zip(sums, row, strict=True)) for row in zip(*sums.values(), strict=True))
    return np.array([scores.protocol.measures(each)[scores.protocol.headline] for each in totals])
