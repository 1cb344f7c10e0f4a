"""MixFormer's score prediction module."""

import torch
from torch import Tensor, nn

from keepsight.nn.heads.perceptron import Perceptron
from keepsight.nn.layers.attention import Attend, split_heads
from keepsight.nn.layers.roi_pooling import precise_roi_pool
from keepsight.nn.layers.tokens import as_tokens

POOLED_CELLS = 4


class _Reading(nn.Module):
    """A token is replaced, without a residual, by what it reads from a source."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.proj = (nn.Linear(width, width) for _ in range(4))
        self.attend = Attend(scale=width**-0.5)  # the full width, not a head's
        self.norm = nn.LayerNorm(width)

    def forward(self, token: Tensor, source: Tensor) -> Tensor:
        parts = self.query(token), self.key(source), self.value(source)
        return self.norm(self.proj(self.attend(*(split_heads(part, self.heads) for part in parts))))


class ScoreHead(nn.Module):
    """A learnt token reads the search features inside a box, then the first template, and judges the box."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.token = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.norm = nn.LayerNorm(width)
        self.readings = nn.ModuleList(_Reading(width, heads) for _ in range(2))
        self.judge = Perceptron(width, 1)

    def forward(self, features: Tensor, corners: Tensor, template: Tensor) -> Tensor:
        """From the search map, a box (batch, 4) as corners in fractions of it, and tokens, to a logit (batch, 1)."""
        pooled = precise_roi_pool(features, corners[:, None], POOLED_CELLS, scale=features.shape[-1])[:, 0]
        token = self.norm(self.token).expand(len(features), -1, -1)
        for reading, source in zip(self.readings, (as_tokens(pooled), template), strict=True):
            token = reading(token, source)
        return self.judge(token[:, 0])
