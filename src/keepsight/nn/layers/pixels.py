"""The step from bytes to a network's input, kept inside the network so that exports include it."""

import torch
from torch import Tensor, nn


class NormalisePixels(nn.Module):
    """RGB bytes (batch, height, width, 3) to ImageNet-normalised floats (batch, 3, height, width)."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), persistent=False)
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) / 255 - self.mean) / self.deviation
