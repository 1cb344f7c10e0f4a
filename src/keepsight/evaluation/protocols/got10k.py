"""GOT-10k: average overlap, with the frames of all sequences and repetitions pooled."""

from pathlib import Path

import numpy as np

from keepsight.arrays import Floats
from keepsight.datasets import Sequence
from keepsight.evaluation.follower import Follower
from keepsight.evaluation.protocols.base import Curve, Files, Protocol, Tally, first_visible, ratio
from keepsight.evaluation.protocols.one_pass import read_boxes, run_once
from keepsight.evaluation.protocols.result_names import repetitions
from keepsight.formats.vot_rows import rows_text
from keepsight.geometry.boxes import iou

THRESHOLDS = np.linspace(0, 1, 101)


class Got10k(Protocol):
    """The first frame and fully covered frames are left out."""

    name, toolkit, headline = "got10k", "got10k", "ao"

    def run(self, follower: Follower, sequence: Sequence) -> Files:
        boxes = run_once(follower, sequence)
        seconds = [0.0] * first_visible(sequence) + follower.seconds
        stem = f"{sequence.name}/{sequence.name}"
        return {
            f"{stem}_001.txt": rows_text(boxes),
            f"{stem}_time.txt": "".join(f"{value:.8f}\n" for value in seconds).encode(),
        }

    def tally(self, sequence: Sequence, folder: Path) -> Tally:
        truth = _bounded(sequence.boxes, sequence.size)
        runs = [_bounded(read_boxes(file, len(sequence)), sequence.size) for file in repetitions(sequence, folder)]
        return _tally(iou(runs, truth)[:, _scored(sequence)].ravel())

    def worst(self, sequence: Sequence) -> Tally:
        return _tally(np.zeros(len(_scored(sequence))))

    def measures(self, total: Tally) -> dict[str, float]:
        above = np.asarray(total["above"])
        sums = {"ao": total["overlap"], "sr50": above[50], "sr75": above[75]}
        return {name: ratio(value, total["frames"]) for name, value in sums.items()}

    def curves(self, total: Tally) -> dict[str, Curve]:
        shares = np.divide(total["above"], np.maximum(total["frames"], 1))
        return {"success": Curve("overlap threshold", "share of frames", THRESHOLDS, shares, "ao")}

    def first_run(self, sequence: Sequence, folder: Path) -> Floats:
        return read_boxes(repetitions(sequence, folder)[0], len(sequence))


def _scored(sequence: Sequence) -> Floats:
    shown = np.flatnonzero(sequence.visible if sequence.hidden is None else ~sequence.hidden)
    return shown[shown > first_visible(sequence)]


def _bounded(boxes: Floats, size: tuple[int, int]) -> Floats:
    """A box over the top or left edge slides inside, and keeps its size."""
    corners = boxes[:, :2].clip(0, size)
    return np.hstack([corners, boxes[:, 2:].clip(0, size - corners)])


def _tally(overlaps: Floats) -> Tally:
    return {"overlap": overlaps.sum(), "above": (overlaps > THRESHOLDS[:, None]).sum(1), "frames": len(overlaps)}
