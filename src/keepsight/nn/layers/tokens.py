"""Between feature maps and tokens, which are a map's cells in row-major order."""

import math

import torch
from torch import Tensor


def as_tokens(features: Tensor) -> Tensor:
    """(batch, channels, rows, columns) to (batch, cells, channels)."""
    return features.flatten(2).transpose(1, 2)


def as_map(tokens: Tensor) -> Tensor:
    """(batch, cells, channels) to a square map (batch, channels, side, side)."""
    return tokens.transpose(1, 2).unflatten(2, (math.isqrt(tokens.shape[1]), -1))


def weighted_by_match(tokens: Tensor, query: Tensor) -> Tensor:
    """Each token times its dot product with `query` (batch, 1, channels), unscaled, as in STARK and ODTrack."""
    return tokens * (tokens @ query.transpose(1, 2))


def sine_code(padding: Tensor, width: int) -> Tensor:
    """DETR's position code (batch, cells, width) for a map whose `padding` (batch, rows, columns) is 1 or 0.

    Positions run from 0 to 2 pi over the unpadded cells. Like the authors' code, it always computes in float32.
    """
    real = 1 - padding.float()
    down, across = real.cumsum(1), real.cumsum(2)
    positions = torch.stack([down / (down[:, -1:] + 1e-6), across / (across[:, :, -1:] + 1e-6)], -1) * (2 * math.pi)
    periods = 10000 ** (torch.arange(0, width // 2, 2, device=padding.device).float() / (width // 2))
    angles = positions[..., None] / periods
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(3).flatten(1, 2).to(padding.dtype)
