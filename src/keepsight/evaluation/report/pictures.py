"""The report's small pictures of frames: where a tracker first lost each target, and where trackers differ."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.arrays import Floats
from keepsight.datasets import Sequence
from keepsight.errors import InputError
from keepsight.evaluation.scoring import Scores
from keepsight.evaluation.selection import Item
from keepsight.evaluation.summary import Summary
from keepsight.geometry.boxes import Box, iou

PICTURE_WIDTH = 320
TRUTH_COLOR = (0, 230, 118)
RESULT_COLOR = (255, 64, 129)
SEQUENCES, FRAMES = 8, 4
# Bright, to show on a photograph, and none is the truth's green.
BOX_COLORS = ((255, 64, 129), (41, 121, 255), (255, 196, 0), (0, 229, 255), (213, 0, 249), (255, 109, 0), (0, 0, 0))


def boxes_picture(sequence: Sequence, index: int, boxes: Iterable[tuple[Floats, tuple[int, ...]]]) -> bytes | None:
    """A JPEG of a frame with its true box and these coloured ones, or None if the frames are not at hand."""
    try:
        sequence.check_frames()
        frame = sequence.frames[index]
    except InputError:
        return None
    scale = PICTURE_WIDTH / frame.shape[1]
    picture = cv2.resize(frame, (PICTURE_WIDTH, max(round(frame.shape[0] * scale), 1)), interpolation=cv2.INTER_AREA)
    for box, color in ((sequence.boxes[index], TRUTH_COLOR), *boxes):
        if np.isfinite(box).all():
            left, top, right, bottom = np.clip(Box(*box * scale).xyxy, -1e5, 1e5).round().astype(int).tolist()
            cv2.rectangle(picture, (left, top), (right, bottom), color, 2)
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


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


class Strip(NamedTuple):
    key: str
    pictures: list[tuple[int, bytes]]  # frame numbers and JPEGs


def strips(summary: Summary) -> list[Strip]:
    """Evenly spaced frames of the sequences on which the trackers differ most. There is a colour for the first few."""
    measure = summary.selection.protocol.for_parts

    def spread(item: Item) -> float:
        return float(np.ptp(np.nan_to_num([scores.measures([item.key])[measure] for scores in summary.everyone])))

    if len(summary.everyone) < 2:
        return []
    chosen = sorted(summary.selection.items, key=spread, reverse=True)[:SEQUENCES]
    return [strip for item in chosen if (strip := _strip(summary, item)).pictures]


def _strip(summary: Summary, item: Item) -> Strip:
    sequence = item.sequence
    tracks = [
        (scores.protocol.first_run(sequence, scores.results.folders[item.dataset.name]), color)
        for scores, color in zip(summary.everyone, BOX_COLORS, strict=False)
        if item.key not in scores.results.failures
    ]
    shown = np.flatnonzero(sequence.visible)
    frames = np.unique(shown[np.linspace(0, len(shown) - 1, FRAMES + 1).astype(int)[1:]]).tolist()
    jpegs = [
        (each, boxes_picture(sequence, each, [(boxes[each], color) for boxes, color in tracks])) for each in frames
    ]
    return Strip(item.key, [(frame, jpeg) for frame, jpeg in jpegs if jpeg])
