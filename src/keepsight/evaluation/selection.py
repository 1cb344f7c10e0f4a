"""Choosing which sequences under a folder are evaluated, and by which protocol."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from keepsight.datasets import Dataset, Sequence, find_datasets
from keepsight.datasets.frames import ImageFrames
from keepsight.datasets.layouts import LAYOUTS
from keepsight.datasets.ranges import Ranges
from keepsight.errors import InputError
from keepsight.evaluation.protocols import PROTOCOLS, Protocol


class Item(NamedTuple):
    key: str  # the sequence's name, after its dataset's where there are several
    dataset: Dataset
    sequence: Sequence


@dataclass(frozen=True)
class Selection:
    """`notes` say what was found, what is missing and what was left out."""

    protocol: Protocol
    datasets: list[Dataset]
    notes: list[str]

    @cached_property
    def items(self) -> list[Item]:
        several = len(self.datasets) > 1
        return [
            Item(f"{dataset.name}/{sequence.name}" if several else sequence.name, dataset, sequence)
            for dataset in self.datasets
            for sequence in dataset.sequences
        ]

    @property
    def withheld(self) -> bool:
        return self.datasets[0].sequences[0].withheld


def select(
    root: Path,
    protocol: str | None = None,
    patterns: tuple[str, ...] = (),
    ranges: Ranges | None = None,
    to_run: bool = False,
) -> Selection:
    """The sequences under `root` that match any of `patterns`, or all of them. Those `to_run` need frames.

    One benchmark is scored by its own protocol. Datasets in different layouts are scored together in one pass, by
    OTB's rules, with the same weight for each sequence; a benchmark of masks is not mixed with benchmarks of boxes.
    """
    datasets = find_datasets(root, ranges=ranges)
    notes = []
    if len({dataset.layout == "davis" for dataset in datasets}) > 1:
        kept = [dataset for dataset in datasets if (dataset.layout == "davis") == (protocol == "davis")]
        notes = [
            f"{dataset.name}: left out, as masks and boxes are not scored together; run it alone, as {dataset.root}"
            for dataset in datasets
            if dataset not in kept
        ]
        datasets = kept
    if protocol is None:  # settled before the subset is, so that a sequence scores the same in any subset
        own = {_own_protocol(dataset) for dataset in datasets}
        protocol = own.pop() if len(own) == 1 else "otb"
    datasets = _matching(datasets, patterns, root)
    if to_run and not patterns:
        datasets = [_downloaded(dataset) for dataset in datasets]
    selection = Selection(PROTOCOLS[protocol], datasets, [*map(_describe, datasets), *notes])
    if odd := [item for item in selection.items if item.sequence.withheld != selection.withheld]:
        test, annotated = (selection.items[0], odd[0]) if selection.withheld else (odd[0], selection.items[0])
        raise InputError(
            f"{test.sequence.source} has truth for the first frame only, unlike {annotated.sequence.source}; "
            "name the folder of one part of the benchmark"
        )
    return selection


def _matching(datasets: list[Dataset], patterns: tuple[str, ...], root: Path) -> list[Dataset]:
    chosen: dict[Dataset, list[str]] = {dataset: [] for dataset in datasets}
    for pattern in patterns or ("*",):
        matches = [
            (dataset, name)
            for dataset in datasets
            for name in dataset.readers
            if any(pattern == text or fnmatchcase(text, pattern) for text in (name, f"{dataset.name}/{name}"))
        ]
        if not matches:
            raise InputError(f"{root}: has no sequence" + (f" named {pattern}" if patterns else "s"))
        for dataset, name in matches:
            chosen[dataset].append(name)
    return [dataset.only(names) for dataset, names in chosen.items() if names]


def _downloaded(dataset: Dataset) -> Dataset:
    """Where a benchmark keeps all its truth in one place, a subset is the sequences that also have frames."""
    if dataset.layout not in ("uav123", "trackingnet", "davis"):
        return dataset
    present = [
        one.name for one in dataset.sequences if isinstance(one.frames, ImageFrames) and one.frames.folder.is_dir()
    ]
    absent = sorted(dataset.readers.keys() - set(present))
    return replace(dataset.only(present), missing=(*dataset.missing, *absent)) if present and absent else dataset


def _own_protocol(dataset: Dataset) -> str:
    if dataset.layout != "vot":
        return "otb" if dataset.layout == "own" else dataset.layout
    if any(sequence.anchors is not None for sequence in dataset.sequences):
        return "vot2020"
    if not all(sequence.visible.all() for sequence in dataset.sequences):
        return "vot-lt"
    # The two years' files look alike, but only the later one's 60 sequences include this one.
    return "vot2019" if len(dataset.readers) == 60 and "agility" in dataset.readers else "vot2018"


def _describe(dataset: Dataset) -> str:
    count = len(dataset.sequences)
    found = f"{dataset.name}: {LAYOUTS[dataset.layout]} layout, {count} sequence{'s' * (count != 1)}"
    if dataset.sequences[0].withheld:
        found += ", truth withheld"
    else:
        found += f", {sum(map(len, dataset.sequences))} frames"
    if dataset.missing:
        more = ", ..." * (len(dataset.missing) > 8)
        found += (
            f"; {len(dataset.missing)} left out for lack of frames or truth: {', '.join(dataset.missing[:8])}{more}"
        )
    return found
