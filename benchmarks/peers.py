"""Trackers beside OpenCV's CSRT on the same frames: accuracy in one pass, time, and how often `visible` is wrong.

python benchmarks/peers.py DATASET... [--tracker NAME]... [--frames N]

Times are of the tracker alone, over all frames. The trackers take turns of 50 frames, so a change of pace
meets them all. AUC and the share of frames that are visible with an overlap under 0.2 are means over the tracks.
"""

import itertools
import time
from collections import defaultdict
from pathlib import Path

import click
import numpy as np

import keepsight
from keepsight.datasets.layouts import find_datasets
from keepsight.evaluation.protocols.base import share_above
from keepsight.evaluation.protocols.one_pass import Otb
from keepsight.geometry.boxes import iou
from keepsight.timing.machine import describe_processor

PEER, TURN = "opencv-csrt", 50


def box_sequences(root):
    return [sequence for part in find_datasets(root) if part.layout != "davis" for sequence in part.sequences]


def follow(trackers, sequence, count):
    """For each tracker, a row a frame: overlap, visible, seconds."""
    frames, rows = itertools.islice(sequence.frames, count), {name: [(1.0, True, np.nan)] for name in trackers}
    first = next(frames)
    for tracker in trackers.values():
        tracker.init(first, sequence.boxes[0])
    while turn := list(itertools.islice(frames, TURN)):
        for (name, tracker), frame in itertools.product(trackers.items(), turn):
            began = time.perf_counter()
            result = tracker.update(frame)
            seconds = time.perf_counter() - began
            rows[name].append((iou(result.box, sequence.boxes[len(rows[name])]), result.visible, seconds))
    return {name: np.array(each, float) for name, each in rows.items()}


def report(title, runs):
    click.echo(f"{title}: {len(runs[PEER])} tracks")
    peer = np.nanmean(np.concatenate([rows for rows, _ in runs[PEER]])[:, 2])
    for name, tracks in runs.items():
        auc = np.mean([share_above(rows[shown, 0], Otb.overlaps).mean() for rows, shown in tracks])
        wrong = np.mean([((rows[shown, 0] < 0.2) * rows[shown, 1]).mean() for rows, shown in tracks])
        _, visible, seconds = np.concatenate([rows for rows, _ in tracks]).T
        mean, lost = np.nanmean(seconds), seconds[visible == 0]
        click.echo(
            f"  {name:12} AUC {auc:.4f}; wrongly visible {wrong:.1%}; "
            f"{1e3 * mean:.2f} ms, {mean / peer:.3f} of CSRT's; "
            f"{len(lost)} frames not visible, at {lost.sum() / max(1, len(lost)) / peer:.2f} of CSRT's"
        )


@click.command(help=__doc__)
@click.argument("datasets", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--tracker", "names", multiple=True, default=("keepsight-s", "keepsight-n"))
@click.option("--frames", type=click.IntRange(2), help="Only this many at the start of each track.")
def main(datasets, names, frames):
    click.echo(describe_processor())
    trackers, everything = {name: keepsight.create(name) for name in (*names, PEER)}, defaultdict(list)
    for dataset in datasets:
        runs = defaultdict(list)
        for sequence in box_sequences(dataset):
            for name, rows in follow(trackers, sequence, frames).items():
                runs[name].append((rows, sequence.visible[:frames]))
                everything[name].append((rows, sequence.visible[:frames]))
        report(dataset.name, runs)
    if len(datasets) > 1:
        report("all", everything)


if __name__ == "__main__":
    main()
