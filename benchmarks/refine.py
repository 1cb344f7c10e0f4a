"""One-pass success AUC with and without `track --refine`, which share the forward pass.

    python benchmarks/refine.py DATASET [DATASET ...] [--tracker NAME] [--weights PATH] [--set NAME=VALUE]

Every track has the same weight, and a frame without the target counts as a miss. Tracks that change are listed.
"""

import time
from pathlib import Path

import click
import numpy as np

import keepsight
from keepsight.cli.options import tracker_arguments, tracker_options
from keepsight.datasets.frames import VideoFrames
from keepsight.evaluation.protocols.base import first_visible, share_above
from keepsight.evaluation.protocols.one_pass import Otb
from keepsight.evaluation.selection import select
from keepsight.geometry.boxes import iou
from keepsight.media.footage import Footage
from keepsight.media.images import list_images
from keepsight.tracks.following import Keyframe
from keepsight.tracks.guided import GuidedRun
from keepsight.tracks.keyframes import Guidance
from keepsight.tracks.refined import refined
from keepsight.tracks.targets import Target


def both_passes(tracker, sequence):
    """The boxes (2, n, 4) before and after refining, and the seconds (2,) that each took."""
    is_video, (file, *_), start = (
        isinstance(sequence.frames, VideoFrames),
        sequence.frames.files,
        first_visible(sequence),
    )
    offset = 0 if is_video else list_images(file.parent).index(file)  # a sequence may begin late in its folder
    guides = [Guidance("1", [Keyframe(offset + start, Target(sequence.boxes[start]), offset + start)])]
    boxes, seconds = np.full((2, len(sequence), 4), np.nan), np.zeros(2)

    def noted(steps, row):
        began = time.perf_counter()
        for step in steps:
            seconds[row] += time.perf_counter() - began
            boxes[row, step.frame.index - offset] = step.results["1"].box
            yield step
            began = time.perf_counter()

    with Footage(file if is_video else file.parent) as footage:
        forward = noted(GuidedRun(footage, guides, offset + len(sequence) - 1).steps(tracker), 0)
        for _ in noted(refined(forward, footage, guides, tracker, images=False), 1):
            pass
    return boxes, seconds


@click.command(help=__doc__)
@click.argument("datasets", nargs=-1, required=True, type=click.Path(path_type=Path))
@tracker_options
def main(datasets, **options):
    follower = keepsight.create(**tracker_arguments(**options))
    for dataset in datasets:
        scores, seconds = [], np.zeros(2)
        for item in select(dataset, to_run=True).items:
            boxes, taken = both_passes(follower, item.sequence)
            plain, mended = (share_above(iou(each, item.sequence.boxes), Otb.overlaps).mean() for each in boxes)
            scores.append((plain, mended))
            seconds += taken
            if plain != mended:
                click.echo(f"  {item.sequence.name:16} {plain:.4f} -> {mended:.4f} ({mended - plain:+.4f})")
        (plain, mended), gains = np.mean(scores, 0), np.diff(scores)
        click.echo(
            f"{dataset.name}: AUC {plain:.4f}, refined {mended:.4f} ({mended - plain:+.4f}); of {len(scores)} tracks, "
            f"{(gains > 0).sum()} gain and {(gains < 0).sum()} lose; {seconds[1] / seconds[0]:.2f} times the time"
        )


if __name__ == "__main__":
    main()
