"""VOT2020 to VOT2022: runs from anchor frames, without restarts."""

from pathlib import Path

import numpy as np

from keepsight.arrays import Array, Floats
from keepsight.datasets import Sequence
from keepsight.errors import InputError
from keepsight.evaluation.follower import Follower
from keepsight.evaluation.protocols.base import Curve, Files, Protocol, Tally, ratio, total
from keepsight.evaluation.protocols.result_names import find_result
from keepsight.evaluation.protocols.vot_files import (
    SUFFIXES,
    experiment_folder,
    finest_region,
    read_run,
    run_boxes,
    run_overlaps,
    running_sums,
)
from keepsight.formats.vot_rows import Code, Row, rows_text

LOW_OVERLAP = 0.1
GRACE = 10
SHORTEST, LONGEST = 115, 755


class VotAnchors(Protocol):
    """Robustness is the share of frames tracked before a failure."""

    name, toolkit, headline = "vot2020", "vot-toolkit", "eao"

    def check(self, sequence: Sequence) -> None:
        if not _runs(sequence):
            raise InputError(f"{sequence.name}: {self.name} needs anchors, in anchor.value beside {sequence.source}")

    def run(self, follower: Follower, sequence: Sequence) -> Files:
        files = {}
        for frames in _runs(sequence):
            _, *rows = map(finest_region, follower.follow(sequence, frames))
            files[f"baseline/{_stem(sequence, frames)}.txt"] = rows_text([Code.STARTED, *rows])
        return files

    def tally(self, sequence: Sequence, folder: Path) -> Tally:
        runs = [
            _tally_run(run_overlaps(_read(sequence, frames, folder), sequence, frames), sequence.visible[frames])
            for frames in _runs(sequence)
        ]
        return _weighted(total(runs), sequence)

    def worst(self, sequence: Sequence) -> Tally:
        runs = _runs(sequence)
        steps = np.arange(LONGEST)
        nothing: Tally = {"overlap": 0.0, "tracked": 0.0, "means": steps * 0.0, "active": (steps > 0) * len(runs)}
        return _weighted({**nothing, "frames": sum(map(len, runs))}, sequence)

    def measures(self, total: Tally) -> dict[str, float]:
        return {
            "eao": self.curves(total)["expected overlap"].y[SHORTEST - 1 :].mean(),
            "accuracy": ratio(total["overlap"], total["tracked"]) if total["tracked"] else 0.0,
            "robustness": ratio(total["robustness"], total["length"]),
        }

    def curves(self, total: Tally) -> dict[str, Curve]:
        expected = np.divide(total["means"], np.maximum(total["active"], 1))[1:]
        steps = np.arange(1, LONGEST)
        return {"expected overlap": Curve("frames after a start", "expected overlap", steps, expected, "eao")}

    def first_run(self, sequence: Sequence, folder: Path) -> Floats:
        frames = _runs(sequence)[0]
        return run_boxes(_read(sequence, frames, folder), sequence, frames)


def _runs(sequence: Sequence) -> list[range]:
    anchors = [] if sequence.anchors is None else sequence.anchors.tolist()
    return [range(at, len(anchors)) if way > 0 else range(at, -1, -1) for at, way in enumerate(anchors) if way]


def _stem(sequence: Sequence, frames: range) -> str:
    return f"{sequence.name}/{sequence.name}_{frames[0]:08d}"


def _read(sequence: Sequence, frames: range, folder: Path) -> list[Row]:
    files = (experiment_folder(folder, "baseline") / f"{_stem(sequence, frames)}{suffix}" for suffix in SUFFIXES)
    return read_run(find_result(sequence, *files), len(frames))


def _tally_run(overlaps: Floats, visible: Array) -> Tally:
    low = (overlaps <= LOW_OVERLAP) & visible
    failures = np.flatnonzero(np.convolve(low, np.ones(GRACE, int)) == GRACE) - (GRACE - 1)
    tracked = failures[0] if len(failures) else len(overlaps)
    steps = np.arange(LONGEST)
    within = steps < len(overlaps)
    active = (steps > 0) & (within | (tracked < len(overlaps)))
    # Past the end of a failed run, the toolkit divides by one frame too few.
    means = running_sums(overlaps[:tracked], LONGEST) / np.maximum(np.where(within, steps, steps - 1), 1)
    return {
        "overlap": overlaps[:tracked].sum(),
        "tracked": tracked,
        "frames": len(overlaps),
        "means": means * active,
        "active": active * 1.0,
    }


def _weighted(runs: Tally, sequence: Sequence) -> Tally:
    return runs | {"robustness": len(sequence) * ratio(runs["tracked"], runs["frames"]), "length": len(sequence)}
