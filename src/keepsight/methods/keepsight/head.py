"""A centre head whose cells each give a score and their distances to the target's four edges."""

import torch
from torch import Tensor, nn

PRIOR_LOGIT = -3.5  # about one cell in thirty lies on the target
PRIOR_DISTANCE = 1.75  # cells from the centre of a square target to its edges


class EdgeHead(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(channels, width, 1)
        self.mix = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        self.out = nn.Conv2d(width, 5, 1)
        nn.init.normal_(self.out.weight, std=0.01)
        nn.init.zeros_(self.out.get_parameter("bias"))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """A map (batch, channels, n, n) to logits (batch, n, n) and distances (batch, n, n, 4).

        The distances run from the cell's centre to the left, top, right and bottom edges, in cells.
        """
        hidden = nn.functional.gelu(self.reduce(features))
        for convolution in self.mix:
            hidden = hidden + nn.functional.gelu(convolution(hidden))
        with torch.autocast(hidden.device.type, enabled=False):
            raw = self.out(hidden.to(self.out.weight.dtype)).permute(0, 2, 3, 1)
        return raw[..., 0] + PRIOR_LOGIT, raw[..., 1:] + PRIOR_DISTANCE
