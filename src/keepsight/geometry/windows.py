"""Sub-pixel windows around a target, whose cost does not depend on the size of the frame."""

import math

import cv2
import numpy as np

from keepsight.arrays import Image
from keepsight.geometry.boxes import Box

PADDING_COLOUR = (124, 116, 104)  # ImageNet's mean, which a network sees as zero
MAX_APPARENT_ASPECT = 3.5


def window_around(box: Box, factor: float) -> Box:
    """The window with the centre of `box` and `factor` squared times its area.

    It is square unless the box is thin. Then it is stretched with the box, so that it still covers it.
    """
    aspect = box.w / box.h
    stretch = math.sqrt(aspect / min(max(aspect, 1 / MAX_APPARENT_ASPECT), MAX_APPARENT_ASPECT))
    side = factor * math.sqrt(box.area)
    return Box.from_centre(*box.centre, side * stretch, side / stretch)


def sample_window(frame: Image, window: Box, size: int) -> Image:
    """The content of `window` as a (size, size, 3) image, with `PADDING_COLOUR` beyond the frame."""
    # Four samples a pixel take most of the aliasing out of a large window.
    oversampling = 2 if max(window.w, window.h) > 1.5 * size else 1
    side = size * oversampling
    step_x, step_y = window.w / side, window.h / side
    to_frame = np.array([[step_x, 0, window.x + (step_x - 1) / 2], [0, step_y, window.y + (step_y - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(frame, to_frame, (side, side), flags=flags, borderValue=PADDING_COLOUR)
    return patch if oversampling == 1 else cv2.resize(patch, (size, size), interpolation=cv2.INTER_AREA)
