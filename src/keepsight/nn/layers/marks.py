"""Learnt marks that tell a network what each token is part of."""

import torch
from torch import Tensor, nn


class Marks(nn.Module):
    """For a template's target and background, for any template but the first, and for the search image."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.target, self.background, self.recent, self.search = (nn.Parameter(torch.zeros(width)) for _ in range(4))

    def forward(self, coverage: Tensor) -> Tensor:
        """From the target's share of each cell (batch, templates, n, n), to (batch, templates * cells, width)."""
        share = coverage.flatten(2)[..., None]
        is_recent = (torch.arange(share.shape[1], device=share.device) > 0).to(share.dtype)[:, None, None]
        return (share * self.target + (1 - share) * self.background + is_recent * self.recent).flatten(1, 2)
