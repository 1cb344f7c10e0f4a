"""VOT long-term: one pass, in which the tracker's confidence says whether the target is there."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.arrays import Floats
from keepsight.datasets import Sequence
from keepsight.errors import InputError
from keepsight.evaluation.follower import Follower
from keepsight.evaluation.protocols.base import Curve, Files, Protocol, Tally, check_length
from keepsight.evaluation.protocols.result_names import find_result, repetitions
from keepsight.evaluation.protocols.vot_files import SUFFIXES, experiment_folder, read_run, run_boxes, run_overlaps
from keepsight.formats.annotation_text import read_values
from keepsight.formats.vot_rows import Code, rows_text

THRESHOLDS = 100


class _Run(NamedTuple):
    overlaps: Floats
    confidences: Floats


class VotLongTerm(Protocol):
    """The best F-score over thresholds on confidence, with the precision and recall at that threshold."""

    name, toolkit, headline = "vot-lt", "vot-toolkit", "f"

    def check(self, sequence: Sequence) -> None:
        if not sequence.visible[0]:
            raise InputError(f"{sequence.source}: the target is absent in the first frame, where {self.name} starts")

    def run(self, follower: Follower, sequence: Sequence) -> Files:
        _, *found = [(np.array(one.box), one.score) for one in follower.follow(sequence, range(len(sequence)))]
        stem = f"longterm/{sequence.name}/{sequence.name}_001"
        return {
            f"{stem}.txt": rows_text([Code.STARTED, *(box for box, _ in found)]),
            f"{stem}_confidence.value": ("\n" + "".join(f"{score:.6f}\n" for _, score in found)).encode(),
        }

    def tally(self, sequence: Sequence, folder: Path) -> Tally:
        return self.tallies([(sequence, folder)])[0]

    def worst(self, sequence: Sequence) -> Tally:
        return {"precision": np.zeros(THRESHOLDS), "recall": np.zeros(THRESHOLDS), "sequences": 1.0}

    def tallies(self, results: list[tuple[Sequence, Path | None]]) -> list[Tally]:
        """The thresholds come from the confidences of all the sequences together."""
        runs = [[] if folder is None else _read(sequence, folder) for sequence, folder in results]
        thresholds = _thresholds(np.concatenate([[], *(run.confidences for each in runs for run in each)]))
        return [
            _tally(each, sequence, thresholds) if each else self.worst(sequence)
            for (sequence, _), each in zip(results, runs, strict=True)
        ]

    def measures(self, total: Tally) -> dict[str, float]:
        _, _, recall, precision, _ = self.curves(total)["precision and recall"]
        scores = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
        best = scores.argmax()
        return {"f": scores[best], "precision": precision[best], "recall": recall[best]}

    def curves(self, total: Tally) -> dict[str, Curve]:
        recall, precision = (np.divide(total[key], total["sequences"]) for key in ("recall", "precision"))
        return {"precision and recall": Curve("recall", "precision", recall, precision, "f")}

    def first_run(self, sequence: Sequence, folder: Path) -> Floats:
        return run_boxes(read_run(_files(sequence, folder)[0], len(sequence)), sequence, range(len(sequence)))


def _files(sequence: Sequence, folder: Path) -> list[Path]:
    return repetitions(sequence, experiment_folder(folder, "longterm"), SUFFIXES)


def _read(sequence: Sequence, folder: Path) -> list[_Run]:
    runs = []
    for file in _files(sequence, folder):
        values = find_result(sequence, file.with_name(f"{file.stem}_confidence.value"))
        confidences = read_values(values, blank_rows=True)
        if np.isnan(confidences[len(sequence) :]).all():  # blank lines at the end
            confidences = confidences[: len(sequence)]
        check_length(values, len(confidences), len(sequence))
        overlaps = run_overlaps(read_run(file, len(sequence)), sequence, range(len(sequence)))
        runs.append(_Run(overlaps, np.nan_to_num(confidences)))
    return runs


def _thresholds(confidences: Floats) -> Floats:
    falling, inner = np.sort(confidences)[::-1], THRESHOLDS - 2
    if len(falling) > inner:
        margin = len(falling) // inner
        falling = falling[np.round(np.linspace(margin, len(falling) - margin, inner)).astype(int)]
    return np.concatenate([[np.inf], falling, np.full(THRESHOLDS - 1 - len(falling), -np.inf)])


def _tally(runs: list[_Run], sequence: Sequence, thresholds: Floats) -> Tally:
    kept = np.array([run.confidences >= thresholds[:, None] for run in runs])
    sums, counts = (kept * np.array([run.overlaps for run in runs])[:, None]).sum(-1), kept.sum(-1)
    return {
        "precision": np.where(counts, sums / np.maximum(counts, 1), 1).mean(0),
        "recall": sums.mean(0) / sequence.visible.sum(),
        "sequences": 1.0,
    }
