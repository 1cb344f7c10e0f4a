"""Our own protocol for small sets, where one lost target would otherwise decide a comparison."""

from pathlib import Path

import numpy as np

from keepsight.arrays import Floats
from keepsight.datasets import Sequence
from keepsight.evaluation.follower import Follower
from keepsight.evaluation.protocols.base import Files, Tally, total
from keepsight.evaluation.protocols.one_pass import Otb, read_boxes
from keepsight.evaluation.protocols.result_names import find_result
from keepsight.formats.vot_rows import rows_text

STARTS = 5


def spread_runs(sequence: Sequence, within: range | None = None) -> list[range]:
    """From the visible frames nearest to 0, 1/4, 1/2, 3/4 and the end, each towards the farther end."""
    frames = within or range(len(sequence))
    visible, last = np.flatnonzero(sequence.visible[frames]), len(frames) - 1
    starts = [int(visible[np.abs(visible - place).argmin()]) for place in np.linspace(0, last, STARTS)]
    return [frames[start:] if 2 * start <= last else frames[start::-1] for start in starts]


class Multistart(Otb):
    """Each run is scored as OTB scores it, and a sequence's runs are averaged."""

    name, toolkit = "multistart", "keepsight"

    def run(self, follower: Follower, sequence: Sequence) -> Files:
        return {
            _path(sequence, frames): rows_text(np.array([result.box for result in follower.follow(sequence, frames)]))
            for frames in dict.fromkeys(spread_runs(sequence))
        }

    def tally(self, sequence: Sequence, folder: Path) -> Tally:
        runs = (self._measure_run(_read(sequence, run, folder), sequence, run) for run in spread_runs(sequence))
        return {key: value / STARTS for key, value in total(runs).items()}

    def first_run(self, sequence: Sequence, folder: Path) -> Floats:
        frames = spread_runs(sequence)[0]
        boxes = np.full((len(sequence), 4), np.nan)
        boxes[frames] = _read(sequence, frames, folder)
        return boxes


def _path(sequence: Sequence, frames: range) -> str:
    return f"{sequence.name}/{sequence.name}_{frames[0]:08d}.txt"


def _read(sequence: Sequence, frames: range, folder: Path) -> Floats:
    return read_boxes(find_result(sequence, folder / _path(sequence, frames)), len(frames))
