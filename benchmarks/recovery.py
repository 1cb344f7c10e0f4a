"""How well a tracker reports a hidden target, and finds it again.

    python benchmarks/recovery.py DATASET [--tracker NAME] [--weights PATH] [--set NAME=VALUE]

Each track is followed from its first frame for 20 frames, and then disturbed in two ways for 30:
- spliced: frames of another video are put in, and the frames after them are shifted by a third of their width;
- covered: the target's box, a fifth larger, is filled from a corner of another video, and all else is unchanged.
It is also followed undisturbed, to count false alarms.
"""

from pathlib import Path

import click
import cv2
import numpy as np
from peers import box_sequences

import keepsight
from keepsight.cli.options import settings_option, tracker_option, weights_option
from keepsight.geometry.boxes import Box, iou
from keepsight.geometry.masks import pixel_span

LEAD, HIDDEN, GRACE = 20, 30, 15


def started(tracker, sequence):
    first, *later = sequence.frames.read(range(LEAD))
    tracker.init(first, sequence.boxes[0])
    for frame in later:
        tracker.update(frame)
    return tracker


def spliced(tracker, sequence, other):
    """The share of spliced frames reported not visible, and whether the shifted target was found in time."""
    width, _ = sequence.size
    foreign = (cv2.resize(frame, sequence.size) for frame in other.frames.read(range(HIDDEN)))
    reported = np.mean([not tracker.update(frame).visible for frame in foreign])
    shift = width // 3 if Box(*sequence.boxes[LEAD]).centre[0] < width / 2 else -(width // 3)
    for index, frame in enumerate(sequence.frames.read(range(LEAD, LEAD + GRACE)), LEAD):
        result = tracker.update(np.roll(frame, shift, 1))
        if result.visible and iou(result.box, sequence.boxes[index] + (shift, 0, 0, 0)) > 0.5:
            return reported, True
    return reported, False


def covered(tracker, sequence, other):
    """The share of covered frames reported not visible."""
    screen, reported = other.frames[0][:64, :64], []
    for index, frame in enumerate(sequence.frames.read(range(LEAD, LEAD + HIDDEN)), LEAD):
        if sequence.visible[index]:
            area = frame[pixel_span(Box(*sequence.boxes[index]).scaled(1.2, 1.2), frame.shape)]
            area[:] = cv2.resize(screen, area.shape[1::-1])
        reported.append(not tracker.update(frame).visible)
    return np.mean(reported)


def false_alarms(tracker, sequence):
    """For each frame with an overlap over 0.5, whether it was reported not visible."""
    frames = iter(sequence.frames.read(range(len(sequence))))
    tracker.init(next(frames), sequence.boxes[0])
    results = zip(map(tracker.update, frames), sequence.boxes[1:], strict=True)
    return [not result.visible for result, truth in results if iou(result.box, truth) > 0.5]


@click.command(help=__doc__)
@click.argument("dataset", type=click.Path(path_type=Path))
@tracker_option
@weights_option
@settings_option
def main(dataset, tracker, weights, settings):
    follower = keepsight.create(tracker, weights=weights, **settings)
    sequences = [sequence for sequence in box_sequences(dataset) if len(sequence) >= LEAD + HIDDEN]
    rows = []
    for sequence, other in zip(sequences, np.roll(np.arange(len(sequences)), len(sequences) // 2), strict=True):
        splice = spliced(started(follower, sequence), sequence, sequences[other])
        rows.append((*splice, covered(started(follower, sequence), sequence, sequences[other])))
        click.echo(f"{sequence.name:12} " + " ".join(f"{value:5.0%}" for value in rows[-1]))
    names = "spliced frames not visible", f"found again within {GRACE} frames", "covered frames not visible"
    for name, share in zip(names, np.mean(rows, 0), strict=True):
        click.echo(f"{name}: {share:.1%} ({len(rows)} tracks)")
    alarms = np.concatenate([false_alarms(follower, sequence) for sequence in sequences])
    click.echo(f"undisturbed frames with overlap over 0.5 not visible: {alarms.mean():.1%} ({len(alarms)} frames)")


if __name__ == "__main__":
    main()
