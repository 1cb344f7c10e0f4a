"""Small pictures of frames with boxes drawn on them."""

from collections.abc import Iterable

import cv2
import numpy as np

from keepsight.arrays import Floats
from keepsight.datasets import Sequence
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box

PICTURE_WIDTH = 320
TRUTH_COLOR = (0, 230, 118)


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
