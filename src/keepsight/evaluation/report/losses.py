"""The frame in which a tracker first lost each target."""

from typing import NamedTuple

import cv2
import numpy as np

from keepsight.arrays import Floats
from keepsight.errors import InputError
from keepsight.evaluation.scoring import Scores
from keepsight.evaluation.selection import Item
from keepsight.geometry.boxes import Box, iou

PICTURE_WIDTH = 320
TRUTH_COLOR, RESULT_COLOR = (0, 230, 118), (255, 64, 129)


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
    """A small JPEG with both boxes, or None if the sequence's frames are not at hand."""
    sequence = loss.item.sequence
    try:
        sequence.check_frames()
        frame = sequence.frames[loss.frame]
    except InputError:
        return None
    scale = PICTURE_WIDTH / frame.shape[1]
    picture = cv2.resize(frame, (PICTURE_WIDTH, max(round(frame.shape[0] * scale), 1)), interpolation=cv2.INTER_AREA)
    for box, color in ((sequence.boxes[loss.frame], TRUTH_COLOR), (loss.box, RESULT_COLOR)):
        if np.isfinite(box).all():
            left, top, right, bottom = np.clip(Box(*box * scale).xyxy, -1e5, 1e5).round().astype(int).tolist()
            cv2.rectangle(picture, (left, top), (right, bottom), color, 2)
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
