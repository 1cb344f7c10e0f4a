"""A segmenter that costs nothing and is exact on drawn frames."""

import numpy as np

from keepsight.geometry.masks import polygon_mask
from keepsight.geometry.windows import sample_window
from keepsight.segmentation.base import Segment


class BrightSegmenter:
    """The object is whatever is bright around the box."""

    def __init__(self):
        self.calls = 0

    def segment(self, frame, box):
        self.calls += 1
        window = box.scaled(1.6, 1.6)
        return Segment((sample_window(frame, window, 96)[..., 0].astype(np.float32) - 127.5) / 30, window)


def drawn(*polygons, shape=(120, 160)):
    """A black frame with white polygons."""
    mask = np.any([polygon_mask(polygon, shape) for polygon in polygons], 0)
    return np.repeat(255 * mask.astype(np.uint8)[..., None], 3, -1)
