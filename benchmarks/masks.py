"""How good masks and rotated boxes are, and what they cost.

Run: python benchmarks/masks.py DEV, where DEV holds `davis` (masks) and `vot` (rotated boxes) in their own layouts.
Every figure is a mean over sequences. Each is tracked once from its first upright box, and that frame is not scored.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import click
import numpy as np

import keepsight
from keepsight import Box, Result, Tracker
from keepsight.arrays import Floats, Image
from keepsight.datasets.layouts import find_datasets
from keepsight.datasets.sequence import Sequence
from keepsight.geometry.masks import mask_iou, polygon_mask
from keepsight.geometry.polygons import as_polygon, box_corners, polygon_iou
from keepsight.methods.registry import DEFAULT_TRACKER
from keepsight.segmentation.outliner import Outliner


class Pair:
    """A tracker with masks and its twin without, timed in turn on the same frames."""

    def __init__(self, masked: Tracker) -> None:
        assert masked.outliner is not None
        self.outliner: Outliner = masked.outliner
        self._trackers = {"without": Tracker(masked.method), "with": masked}
        self.seconds: dict[str, list[float]] = {"without": [], "with": []}

    def follow(self, sequence: Sequence) -> Iterator[tuple[int, Image, Result]]:
        for tracker in self._trackers.values():
            tracker.init(sequence.frames[0], sequence.boxes[0])
        for index, frame in islice(enumerate(sequence.frames), 1, None):
            # The second to run finds the frame in the processor's cache, so they take turns.
            results = {name: self._timed(name, frame) for name in sorted(self._trackers, reverse=index % 2 == 0)}
            if results["with"].box != results["without"].box:
                raise click.ClickException(f"asking for masks changed the box in frame {index} of {sequence.name}")
            yield index, frame, results["with"]

    def _timed(self, name: str, frame: Image) -> Result:
        began = time.perf_counter()
        result = self._trackers[name].update(frame)
        self.seconds[name].append(time.perf_counter() - began)
        return result


def mask_scores(pair: Pair, sequence: Sequence) -> dict[str, float]:
    assert sequence.masks is not None
    scores = defaultdict(list)
    for index, frame, result in pair.follow(sequence):
        assert result.mask is not None
        truth = sequence.masks[index]
        scores["tracked box, filled"].append(mask_iou(polygon_mask(box_corners(result.box), frame.shape), truth))
        scores["tracked box, segmented"].append(mask_iou(result.mask, truth))
        if sequence.visible[index]:
            given = pair.outliner.outline(frame, Box(*sequence.boxes[index]))
            scores["true box, segmented"].append(mask_iou(given.mask, truth))
    return {name: float(np.mean(values)) for name, values in scores.items()}


def rotated_scores(pair: Pair, sequence: Sequence) -> dict[str, tuple[float, float]]:
    """The overlap with the truth, and the jitter, of each kind of box."""
    ellipses = replace(pair.outliner, config=replace(pair.outliner.config, fit="ellipse"))
    polygons = defaultdict(list)
    for index, frame, result in pair.follow(sequence):
        assert result.polygon is not None
        upright, truth = box_corners(result.box), np.asarray(sequence.region(index))
        polygons["truth"].append(box_corners(Box(*truth)) if len(truth) == 4 else as_polygon(truth))
        polygons["upright box"].append(upright)
        polygons["rotated box, minimum-area rectangle"].append(result.polygon)
        polygons["ellipse fit"].append(ellipses.outline(frame, result.box).polygon if result.visible else upright)
    return {
        name: (float(np.mean(list(map(polygon_iou, track, polygons["truth"])))), jitter(track))
        for name, track in polygons.items()
    }


def jitter(polygons: list[Floats]) -> float:
    """The mean of 1 - IoU between one frame's shape and the next, with their centres put together."""
    centred = [polygon - polygon.mean(0) for polygon in polygons]
    return float(np.mean([1 - polygon_iou(earlier, later) for earlier, later in pairwise(centred)]))


def print_table(title: str, by_sequence: dict[str, dict[str, float]]) -> None:
    click.echo(f"\n{title:26}{'mean':>7}" + "".join(f"{name:>16}" for name in by_sequence))
    for row in next(iter(by_sequence.values())):
        values = [scores[row] for scores in by_sequence.values()]
        click.echo(f"{row:26}{np.mean(values):7.3f}" + "".join(f"{value:16.3f}" for value in values))


def sequences_in(folder: Path) -> list[Sequence]:
    return [sequence for dataset in find_datasets(folder) for sequence in dataset.sequences]


@click.command(help=__doc__)
@click.argument("dev", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--tracker", default=DEFAULT_TRACKER, show_default=True)
@click.option("--segmenter", default="light", show_default=True)
def main(dev: Path, tracker: str, segmenter: str) -> None:
    pair = Pair(keepsight.create(tracker, masks=True, segmenter=segmenter))
    print_table("mask IoU", {each.name: mask_scores(pair, each) for each in sequences_in(dev / "davis")})
    rotated = {each.name: rotated_scores(pair, each) for each in sequences_in(dev / "vot")}
    for column, title in enumerate(("overlap with the polygons", "jitter")):
        print_table(title, {name: {row: both[column] for row, both in rows.items()} for name, rows in rotated.items()})
    masked, plain = (1000 * np.mean(pair.seconds[name]) for name in ("with", "without"))
    click.echo(f"\ntime a frame: {masked:.1f} ms with masks, {plain:.1f} ms without, ratio {masked / plain:.2f}")


if __name__ == "__main__":
    main()
