"""VOT2018 and VOT2019: the tracker is restarted after each failure."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from keepsight.arrays import Floats
from keepsight.datasets import Sequence
from keepsight.errors import InputError
from keepsight.evaluation.follower import Follower
from keepsight.evaluation.pixel_overlap import pysot_overlap
from keepsight.evaluation.protocols.base import Curve, Files, Protocol, Tally, ratio, total
from keepsight.evaluation.protocols.result_names import repetitions
from keepsight.evaluation.protocols.vot_files import SUFFIXES, experiment_folder, read_run, run_boxes, running_sums
from keepsight.formats.vot_rows import Code, Row, rows_text

RESTART_AFTER = 5
BURN_IN = 10
FAILURE: list[Row] = [Code.FAILED, *[Code.SKIPPED] * (RESTART_AFTER - 1)]


@dataclass
class VotReset(Protocol):
    """EAO is averaged over run lengths from `shortest` to `longest`. Robustness is failures per 100 frames."""

    name: str
    shortest: int
    longest: int
    toolkit, headline = "pysot", "eao"

    def check(self, sequence: Sequence) -> None:
        if not sequence.visible.all():
            raise InputError(
                f"{sequence.source}: the target is absent in frame {sequence.visible.argmin()}, "
                f"which {self.name} does not allow; choose another --protocol"
            )

    def run(self, follower: Follower, sequence: Sequence) -> Files:
        rows: list[Row] = []
        while (start := len(rows)) < len(sequence):
            for index, result in enumerate(follower.follow(sequence, range(start, len(sequence))), start):
                region = np.array(result.box) if result.polygon is None else result.polygon.ravel()
                if index == start:
                    rows.append(Code.STARTED)
                elif pysot_overlap(region, sequence.region(index), *sequence.size) > 0:
                    rows.append(region)
                else:
                    rows += FAILURE
                    break
        return {f"baseline/{sequence.name}/{sequence.name}_001.txt": rows_text(rows[: len(sequence)])}

    def tally(self, sequence: Sequence, folder: Path) -> Tally:
        runs = [self._tally_run(read_run(file, len(sequence)), sequence) for file in _files(sequence, folder)]
        # Accuracy pools the repetitions' frames; all else is their mean.
        pooled = ("overlap", "tracked")
        return {key: value if key in pooled else value / len(runs) for key, value in total(runs).items()}

    def worst(self, sequence: Sequence) -> Tally:
        cycle = [Code.STARTED, *FAILURE]
        rows = [cycle[index % len(cycle)] for index in range(len(sequence))]
        return self._tally_run(rows, sequence) | {"tracked": len(sequence)}

    def measures(self, total: Tally) -> dict[str, float]:
        curve = self.curves(total)["expected overlap"]
        counted = curve.y[self.shortest - 1 :]
        return {
            "eao": ratio(counted.sum(), len(counted)),
            "accuracy": ratio(total["overlap"], total["tracked"]),
            "robustness": 100 * ratio(total["lost"], total["frames"]),
            "lost": float(total["lost"]),
        }

    def curves(self, total: Tally) -> dict[str, Curve]:
        reach = np.count_nonzero(total["reached"])  # the curve ends with the longest sequence
        expected = np.divide(total["means"], np.maximum(total["pieces"], 1e-9))[:reach]
        return {
            "expected overlap": Curve("frames after a start", "expected overlap", np.arange(reach), expected, "eao")
        }

    def first_run(self, sequence: Sequence, folder: Path) -> Floats:
        return run_boxes(read_run(_files(sequence, folder)[0], len(sequence)), sequence, range(len(sequence)))

    def _tally_run(self, rows: list[Row], sequence: Sequence) -> Tally:
        width, height = sequence.size
        # pysot bounds the overlap differently for accuracy and for EAO.
        settled, overlaps = _overlaps(rows, sequence, width, height), _overlaps(rows, sequence, width - 1, height - 1)
        for start in (index for index, row in enumerate(rows) if row is Code.STARTED):
            settled[start : start + BURN_IN] = np.nan
        failures = [index for index, row in enumerate(rows) if row is Code.FAILED]
        # A failure too late for a restart does not end its piece.
        cuts = [0, *(index + RESTART_AFTER for index in failures if index + RESTART_AFTER <= len(rows)), len(rows)]
        steps = np.arange(self.longest)
        means, pieces = np.zeros(self.longest), np.zeros(self.longest)
        for number, (start, end) in enumerate(pairwise(cuts), 2):
            counts = steps < (end - start if number == len(cuts) else self.longest)
            means += counts * running_sums(np.nan_to_num(overlaps[start:end]), self.longest) / np.maximum(steps, 1)
            pieces += counts
        means[0] = pieces[0]
        return {
            "overlap": np.nansum(settled),
            "tracked": np.isfinite(settled).sum(),
            "lost": len(failures),
            "frames": len(rows),
            "means": means,
            "pieces": pieces,
            "reached": (steps < len(rows)) * 1.0,
        }


def _files(sequence: Sequence, folder: Path) -> list[Path]:
    return repetitions(sequence, experiment_folder(folder, "baseline"), SUFFIXES)


def _overlaps(rows: list[Row], sequence: Sequence, last_x: int, last_y: int) -> Floats:
    return np.array(
        [
            np.nan if isinstance(row, Code) else pysot_overlap(row, sequence.region(index), last_x, last_y)
            for index, row in enumerate(rows)
        ]
    )
