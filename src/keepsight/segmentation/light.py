"""Our light segmenter."""

import math

import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.configs.segmenter import SegmenterConfig
from keepsight.geometry.boxes import Box, cell_coverage
from keepsight.geometry.windows import sample_window
from keepsight.runtime.network import Network
from keepsight.segmentation.base import Segment


class LightSegmenter:
    def __init__(self, config: SegmenterConfig, network: Network) -> None:
        self.config, self.network = config, network

    def segment(self, frame: Image, box: Box) -> Segment:
        window = crop_window(box, self.config)
        image = sample_window(frame, window, self.config.size)
        (logits,) = self.network("segment", image[None], box_channel(box, window, self.config)[None])
        return Segment(logits[0], window)


def crop_window(box: Box, config: SegmenterConfig) -> Box:
    """The box with a margin. It is stretched to a square, so that a thin object gets as many cells as a round one."""
    size = math.sqrt(box.area)
    return Box.from_centre(*box.centre, *(side + 2 * config.margin * (side + size) for side in (box.w, box.h)))


def box_channel(box: Box, window: Box, config: SegmenterConfig) -> Floats:
    """The share of each cell of the network's output that lies inside the box."""
    return cell_coverage(box.relative_to(window), config.cells).astype(np.float32)
