"""A pretrained backbone's tensors."""

from collections.abc import Mapping

import torch
from torch import Tensor

from keepsight.weights.backbone_arrays import backbone_arrays
from keepsight.weights.checkpoints import read_tensors
from keepsight.weights.hub import model_file


def backbone_tensors(source: str, wanted: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Values for the `wanted` tensors, from a hub model or a file in any known layout, resized to fit."""
    published = {key: value.detach().float().numpy() for key, value in read_tensors(model_file(source)).items()}
    arrays = backbone_arrays(source, published, {key: tuple(value.shape) for key, value in wanted.items()})
    return {key: torch.from_numpy(value) for key, value in arrays.items()}
