"""Loading SAM 2.1, and using it as a segmenter. It needs the "sam" extra."""

import json
from pathlib import Path
from typing import Self

import numpy as np
import torch

from keepsight.arrays import Image
from keepsight.configs.sam2 import Sam2Config
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.geometry.windows import sample_window, window_around
from keepsight.nn.sam2 import Sam2Video
from keepsight.runtime.pytorch import usable_device
from keepsight.segmentation.base import Segment
from keepsight.weights.checkpoints import read_tensors
from keepsight.weights.hub import download_file

FILES = ("config.json", "model.safetensors")
PRECISIONS = ("float32", "bfloat16", "float16")
WINDOW_FACTOR = 2.2  # just enough to hold a box of any aspect


def open_sam2(config: Sam2Config, weights: Path | None, device: str, precision: str | None) -> Sam2Video:
    """The hub's model, downloaded on first use, or the one in `weights`: a folder with a hub model's `FILES`."""
    place = usable_device(device)  # refuse before the download
    if precision not in (None, *PRECISIONS):
        raise InputError(f"SAM 2.1 cannot run in {precision}; choose from {', '.join(PRECISIONS)}")
    settings, tensors = (download_file(config.model, name) if weights is None else weights / name for name in FILES)
    if not (settings.is_file() and tensors.is_file()):
        raise InputError(f"{weights}: expected a folder with the {' and '.join(FILES)} of a SAM 2.1 model")
    try:
        model = Sam2Video(json.loads(settings.read_bytes()), config.size, config.memories)
        model.sam.load_state_dict(read_tensors(tensors))
    except (ValueError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{weights or config.model}: is not a SAM 2.1 video model, or is damaged") from error
    model.precision = getattr(torch, precision or ("bfloat16" if _has_bfloat16(place) else "float32"))
    return model.eval().requires_grad_(False).to(place)


def _has_bfloat16(device: torch.device) -> bool:
    """The authors run in bfloat16, but a processor that emulates it is slower than in float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class Sam2Segmenter:
    """It sees a crop around the box. The tracker holds on to the target's identity, so SAM's memory is not used."""

    def __init__(self, model: Sam2Video) -> None:
        self.model = model

    @classmethod
    def pretrained(cls, device: str = "cpu", name: str = Sam2Config.model, size: int = 512) -> Self:
        """Load a hub model, downloading it on first use. `size` is the crop's side, a multiple of 32."""
        return cls(open_sam2(Sam2Config(name, size), None, device, "float32"))

    def segment(self, frame: Image, box: Box) -> Segment:
        window, model = window_around(box, WINDOW_FACTOR), self.model
        crop = torch.from_numpy(sample_window(frame, window, model.size)[None]).to(model.device)
        corners = torch.from_numpy(np.array([box.relative_to(window).xyxy], np.float32) * model.size).to(model.device)
        with model.inference():
            found, _ = model.masks_in_boxes(model.encode(crop), corners)
        return Segment(found.logits[0].cpu().numpy(), window)
