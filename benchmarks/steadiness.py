"""How still and how exact the box is on real pictures, and how soon a tiny target is found again in 4K.

    python benchmarks/steadiness.py DATASET... [--tracker NAME] [--weights PATH] [--set NAME=VALUE]

Each track's first frame is shown 60 times under fresh sensor noise of deviation 3:
- still: as it is. The figure is the centre's mean movement a frame;
- sliding: moved by (0.37, 0.21) px a frame. The figures are the mean errors of the centre and of the sides.
Then the frame is enlarged to 4K, the next track's target is pasted in at 6 px, and after 10 frames it jumps at random.
"""

from pathlib import Path

import click
import cv2
import numpy as np
from peers import box_sequences

import keepsight
from keepsight.cli.options import settings_option, tracker_option, weights_option
from keepsight.geometry.boxes import Box
from keepsight.geometry.windows import sample_window

FRAMES, NOISE, STEP = 60, 3.0, np.array([0.37, 0.21])
LARGE, TINY, LEAD, PATIENCE = (3840, 2160), 6, 10, 100


def slid(tracker, picture, box, step, rng):
    """The boxes (frames, 4), less the known motion."""
    boxes = []
    for index in range(FRAMES):
        motion = np.column_stack([np.eye(2), index * step])
        moved = cv2.warpAffine(
            picture, motion, picture.shape[1::-1], flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT
        )
        frame = np.clip(moved + NOISE * rng.standard_normal(moved.shape, np.float32) + 0.5, 0, 255).astype(np.uint8)
        result = tracker.update(frame) if index else tracker.init(frame, box)
        boxes.append(np.subtract(result.box, (*index * step, 0, 0)))
    return np.array(boxes)


def centres(boxes):
    return boxes[:, :2] + boxes[:, 2:] / 2


def frames_to_find(tracker, picture, target, rng):
    scene = cv2.resize(picture, LARGE)
    before, after = (rng.integers(50, np.subtract(LARGE, 50)) for _ in range(2))
    first, later = scene.copy(), scene
    for frame, (x, y) in ((first, before), (later, after)):
        frame[y : y + TINY, x : x + TINY] = target
    tracker.init(first, (*before, TINY, TINY))
    for _ in range(LEAD):
        tracker.update(first)
    for count in range(1, PATIENCE + 1):
        result = tracker.update(later)
        if result.visible and np.hypot(*(result.box.centre - after - TINY / 2)) < TINY / 2:
            return count
    return np.inf


@click.command(help=__doc__)
@click.argument("datasets", nargs=-1, required=True, type=click.Path(path_type=Path))
@tracker_option
@weights_option
@settings_option
def main(datasets, tracker, weights, settings):
    follower, rng, rows = keepsight.create(tracker, weights=weights, **settings), np.random.default_rng(0), []
    starts = [(each.name, each.frames[0], Box(*each.boxes[0])) for root in datasets for each in box_sequences(root)]
    for (name, picture, box), (_, other, other_box) in zip(starts, [*starts[1:], starts[0]], strict=True):
        still, sliding = (slid(follower, picture, box, step, rng) for step in (0 * STEP, STEP))
        target = cv2.resize(sample_window(other, other_box, 8 * TINY), (TINY, TINY), interpolation=cv2.INTER_AREA)
        movement, error = np.diff(centres(still), axis=0), centres(sliding) - box.centre
        sides = 100 * np.abs(sliding[:, 2:] / box[2:] - 1).mean()
        rows.append(
            (
                np.hypot(*movement.T).mean(),
                np.hypot(*error.T).mean(),
                sides,
                frames_to_find(follower, picture, target, rng),
            )
        )
        click.echo(f"{name:14}" + "".join(f"{value:8.3f}" for value in rows[-1]))
    *steadiness, waits = np.transpose(rows)
    names = "still, px a frame", "sliding, the centre's error in px", "sliding, the sides' error in %"
    for name, values in zip(names, steadiness, strict=True):
        click.echo(f"{name}: median {np.median(values):.3f}, worst {values.max():.3f}")
    click.echo(
        f"frames to find {TINY} px in 4K: median {np.median(waits):.0f}; "
        f"{(waits <= 25).sum()} of {len(waits)} within 25, "
        f"{np.isinf(waits).sum()} not within {PATIENCE}"
    )


if __name__ == "__main__":
    main()
