"""Alpha-Refine as a segmenter, from its authors' checkpoint. It needs the "torch" extra."""

import math
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from keepsight.arrays import Array, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.crops import crop_on_black
from keepsight.nn.alpha_refine import AlphaRefine
from keepsight.runtime.network import Network
from keepsight.runtime.pytorch import TorchNetwork
from keepsight.segmentation.base import Segment

SIZE = 384
THRESHOLD = 0.65  # of the probability
LARGEST_EXACT_SIDE = 4096  # of a window; a larger one's mask stays at the network's resolution
_CERTAIN = 1e-7  # from 0 or 1, which keeps a logit finite


class AlphaRefineSegmenter:
    def __init__(self, network: Network) -> None:
        self.network = network

    @classmethod
    def read(cls, checkpoint: Path, device: str = "cpu") -> Self:
        model = AlphaRefine()
        model.fill(checkpoint, "keepsight.nn.alpha_refine:KEYS")
        return cls(TorchNetwork(model, device))

    def describe(self, frame: Image, box: Box) -> Array:
        window = crop_window(box)
        inner = Box.from_centre((SIZE - 1) / 2, (SIZE - 1) / 2, box.w * SIZE / window.w, box.h * SIZE / window.h)
        return self.network("describe", crop_on_black(frame, window, SIZE)[None], np.array([inner], np.float32))[0]

    def segment(self, frame: Image, box: Box, description: Array | None = None) -> Segment:
        """The authors resize probabilities, not logits, so that is done here. The logits are 0 at their threshold."""
        window, kernel = crop_window(box), self.describe(frame, box) if description is None else description
        ((logits,),) = self.network("segment", crop_on_black(frame, window, SIZE)[None], kernel)
        chances = np.exp(-np.logaddexp(0, -logits))
        if max(window[2:]) <= LARGEST_EXACT_SIDE:
            chances = cv2.resize(chances, (int(window.w), int(window.h)))
        chances = chances.clip(_CERTAIN, 1 - _CERTAIN)
        return Segment(np.log(chances / (1 - chances) * ((1 - THRESHOLD) / THRESHOLD)), window)


def crop_window(box: Box) -> Box:
    """Twice the box along each axis, on whole pixels."""
    (cx, cy), width, height = box.centre, max(1, math.ceil(2 * box.w)), max(1, math.ceil(2 * box.h))
    return Box(round(cx - width / 2), round(cy - height / 2), width, height)
