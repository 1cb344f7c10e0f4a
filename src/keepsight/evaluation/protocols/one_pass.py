"""One-pass evaluation, as OTB, UAV123, LaSOT and TrackingNet each score it."""

import re
from pathlib import Path

import numpy as np

from keepsight.arrays import Floats
from keepsight.datasets import Sequence
from keepsight.evaluation.follower import Follower
from keepsight.evaluation.protocols.base import (
    Curve,
    Files,
    Protocol,
    Tally,
    check_length,
    first_visible,
    share_above,
    share_within,
)
from keepsight.evaluation.protocols.result_names import find_result
from keepsight.formats.annotation_text import read_table
from keepsight.formats.vot_rows import rows_text
from keepsight.geometry.boxes import iou
from keepsight.geometry.regions import enclosing_boxes


def run_once(follower: Follower, sequence: Sequence) -> Floats:
    """A box (n, 4) for each frame, starting where the target first shows."""
    boxes = np.full((len(sequence), 4), np.nan)
    start = first_visible(sequence)
    boxes[start:] = [result.box for result in follower.follow(sequence, range(start, len(sequence)))]
    return boxes


def read_boxes(file: Path, frames: int) -> Floats:
    boxes = enclosing_boxes(read_table(file))
    check_length(file, len(boxes), frames)
    return np.where(np.isfinite(boxes), boxes, np.nan)


def centre_errors(boxes: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """The distance between centres in pixels, and in units of the true width and height. NaN stays NaN."""
    found, wanted = (rows[:, :2] + (rows[:, 2:] - 1) / 2 for rows in (boxes, truth))
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = found / truth[:, 2:] - wanted / truth[:, 2:]
    return np.sqrt(((found - wanted) ** 2).sum(1)), np.sqrt((relative**2).sum(1))


class Otb(Protocol):
    """A frame without the target counts as a miss. One of which the labels say nothing is left out."""

    name, toolkit, headline = "otb", "got10k", "auc"
    overlaps, pixels, fractions = np.linspace(0, 1, 21), np.arange(51.0), np.arange(51) / 100

    def run(self, follower: Follower, sequence: Sequence) -> Files:
        return {f"{sequence.name}.txt": rows_text(run_once(follower, sequence))}

    def tally(self, sequence: Sequence, folder: Path) -> Tally:
        return self._measure_run(self.first_run(sequence, folder), sequence, range(len(sequence)))

    def worst(self, sequence: Sequence) -> Tally:
        return self._curves_of(np.empty(0), np.empty(0), np.empty(0))

    def measures(self, total: Tally) -> dict[str, float]:
        success, precision, normalised = (curve.y for curve in self.curves(total).values())
        return {"auc": success.mean(), "precision": precision[20], "norm_precision": normalised[20]}

    def curves(self, total: Tally) -> dict[str, Curve]:
        return {
            name: Curve(label, "share of frames", x, np.divide(total[name], total["sequences"]), measure)
            for name, label, x, measure in [
                ("success", "overlap threshold", self.overlaps, "auc"),
                ("precision", "centre error threshold (px)", self.pixels, "precision"),
                ("normalised precision", "normalised centre error threshold", self.fractions, "norm_precision"),
            ]
        }

    def first_run(self, sequence: Sequence, folder: Path) -> Floats:
        return read_boxes(self._file(sequence, folder), len(sequence))

    def _file(self, sequence: Sequence, folder: Path) -> Path:
        """Toolkits number a video's targets, and Human4's only one is its second."""
        if folder.is_file():
            return folder
        stem = "Human4.2" if sequence.name == "Human4" else sequence.name
        names = [sequence.name, stem, f"uav_{stem}"]
        names += ["Human4"] if re.fullmatch(r"Human4[._-]2", stem) else []
        return find_result(sequence, *(folder / f"{name}.txt" for name in names))

    def _measure_run(self, boxes: Floats, sequence: Sequence, frames: range) -> Tally:
        truth = sequence.boxes[frames]
        known = slice(None) if sequence.unknown is None else ~sequence.unknown[frames]
        return self._measure(np.concatenate([truth[:1], boxes[1:]])[known], truth[known])

    def _measure(self, boxes: Floats, truth: Floats) -> Tally:
        return self._curves_of(iou(boxes, truth), *centre_errors(boxes, truth))

    def _curves_of(self, overlaps: Floats, errors: Floats, relative_errors: Floats) -> Tally:
        return {
            "success": share_above(overlaps, self.overlaps),
            "precision": share_within(errors, self.pixels),
            "normalised precision": share_within(relative_errors, self.fractions),
            "sequences": 1.0,
        }


class Uav123(Otb):
    """A frame without the target is left out."""

    name = "uav123"

    def _measure(self, boxes: Floats, truth: Floats) -> Tally:
        present = (truth[:, 2:] > 0).all(1)
        return super()._measure(boxes[present], truth[present])


class Lasot(Otb):
    """A frame flagged absent is a miss. Truth that touches the top or left edge misses in overlap, but is precise."""

    name, toolkit = "lasot", "LaSOT_Evaluation_Toolkit"

    def first_run(self, sequence: Sequence, folder: Path) -> Floats:
        file = self._file(sequence, folder)
        boxes = enclosing_boxes(read_table(file))[: len(sequence)]
        check_length(file, len(boxes), len(sequence))
        usable = np.isfinite(boxes).all(1) & (boxes[:, 2:] > 0).all(1)
        return np.asarray(boxes[np.maximum.accumulate(np.where(usable, np.arange(len(boxes)), 0))])

    def _measure_run(self, boxes: Floats, sequence: Sequence, frames: range) -> Tally:
        truth = sequence.boxes
        boxes = np.concatenate([truth[:1], boxes[1:]])
        overlaps, errors, relative_errors = iou(boxes, truth), *centre_errors(boxes, truth)
        invalid = ~(truth > 0).all(1)
        overlaps[invalid] = errors[invalid] = relative_errors[invalid] = 0
        if sequence.hidden is not None:
            overlaps[sequence.hidden] = errors[sequence.hidden] = relative_errors[sequence.hidden] = np.nan
        return self._curves_of(overlaps, errors, relative_errors)


class TrackingNet(Otb):
    """Boxes are rounded, ties count, and each measure is the area under its curve, in percent."""

    name, toolkit = "trackingnet", "TrackingNet-devkit"
    pixels, fractions = np.linspace(0, 50, 21), np.linspace(0, 0.5, 21)

    def measures(self, total: Tally) -> dict[str, float]:
        return {curve.measure: 100 * np.trapezoid(curve.y) / 20 for curve in self.curves(total).values()}

    def _measure(self, boxes: Floats, truth: Floats) -> Tally:
        boxes, truth = np.round(boxes), np.round(truth)
        overlaps = iou(boxes, truth)
        tally = self._curves_of(overlaps, *centre_errors(boxes, truth))
        return tally | {"success": share_within(-overlaps, -self.overlaps)}
