"""SAM 2.1 as a segmenter. It needs the "sam" extra."""

import json
from typing import Self

import numpy as np

from keepsight.arrays import Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.windows import sample_window, window_around
from keepsight.runtime.network import Network
from keepsight.runtime.pytorch import TorchNetwork, usable_device
from keepsight.segmentation.base import Segment
from keepsight.segmentation.sam2_model import PromptedSam2
from keepsight.weights.hub import download_file, download_tensors

HUB_MODEL = "facebook/sam2.1-hiera-tiny"
WINDOW_FACTOR = 2.2  # just enough to hold a box of any aspect


class Sam2Segmenter:
    """It sees a crop around the box. The tracker holds on to the target's identity, so SAM's memory is not used."""

    def __init__(self, network: Network, size: int) -> None:
        self.network, self.size = network, size

    @classmethod
    def pretrained(cls, device: str = "cpu", name: str = HUB_MODEL, size: int = 512) -> Self:
        """Load a hub model, downloading it on first use. `size` is the crop's side, a multiple of 32."""
        usable_device(device)  # refuse before the download
        model = PromptedSam2(json.loads(download_file(name, "config.json").read_bytes()), size)
        model.load_pretrained(download_tensors(name))
        return cls(TorchNetwork(model, device), size)

    def segment(self, frame: Image, box: Box) -> Segment:
        window = window_around(box, WINDOW_FACTOR)
        corners = np.array([box.relative_to(window).xyxy], np.float32) * self.size
        (logits,) = self.network("segment", sample_window(frame, window, self.size)[None], corners)
        return Segment(logits[0], window)
