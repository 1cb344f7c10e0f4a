"""The frame in which a tracker first lost each target."""

from typing import NamedTuple

import numpy as np

from keepsight.arrays import Floats
from keepsight.evaluation.report.pictures import boxes_picture
from keepsight.evaluation.scoring import Scores
from keepsight.evaluation.selection import Item
from keepsight.geometry.boxes import iou

RESULT_COLOR = (255, 64, 129)


class Loss(NamedTuple):
    item: Item
    frame: int
    box: Floats


def first_losses(scores: Scores, items: list[Item]) -> list[Loss]:
    """For each sequence that has one, the first frame where the target shows and the box misses it. Earliest first."""
    losses = []
    for item in items:
        if item.key not in scores.results.failures:
            sequence = item.sequence
            boxes = scores.protocol.first_run(sequence, scores.results.folders[item.dataset.name])
            missed = np.flatnonzero(sequence.visible & (iou(boxes, sequence.boxes) == 0))
            missed = missed[missed > sequence.visible.argmax()]
            losses += [Loss(item, int(frame), boxes[frame]) for frame in missed[:1]]
    return sorted(losses, key=lambda loss: loss.frame)


def loss_picture(loss: Loss) -> bytes | None:
    return boxes_picture(loss.item.sequence, loss.frame, [(loss.box, RESULT_COLOR)])
