"""What VOT's three protocols share: their result files, and overlaps along a run."""

from pathlib import Path

import numpy as np

from keepsight.arrays import Floats
from keepsight.datasets import Sequence
from keepsight.evaluation.pixel_overlap import toolkit_overlap
from keepsight.evaluation.protocols.base import check_length
from keepsight.formats.vot_rows import Code, Row, as_region, read_vot_rows
from keepsight.geometry.regions import RunLengthMask, enclosing_boxes
from keepsight.methods.base import Result

SUFFIXES = (".txt", ".bin")


def experiment_folder(folder: Path, experiment: str) -> Path:
    """A tracker's folder holds one for each experiment; either may be named."""
    return folder / experiment if (folder / experiment).is_dir() else folder


def read_run(file: Path, frames: int) -> list[Row]:
    rows = read_vot_rows(file)
    check_length(file, len(rows), frames)
    return rows


def finest_region(result: Result) -> Row:
    return np.array(result.box) if result.mask is None else RunLengthMask.encode(result.mask)


def run_overlaps(rows: list[Row], sequence: Sequence, frames: range) -> Floats:
    return np.array(
        [
            toolkit_overlap(as_region(row), sequence.region(at), *sequence.size)
            for row, at in zip(rows, frames, strict=True)
        ]
    )


def run_boxes(rows: list[Row], sequence: Sequence, frames: range) -> Floats:
    """A box for every frame of the sequence: the truth at a start, and NaN where the run gave none."""
    boxes = np.full((len(sequence), 4), np.nan)
    boxes[frames] = enclosing_boxes(
        [sequence.region(at) if row is Code.STARTED else as_region(row) for row, at in zip(rows, frames, strict=True)]
    )
    return boxes


def running_sums(overlaps: Floats, length: int) -> Floats:
    """Element j, up to `length`, is the sum of the overlaps in frames 1 to j after the start."""
    return np.cumsum(np.pad(overlaps[1:length], (1, max(length - len(overlaps), 0))))[:length]
