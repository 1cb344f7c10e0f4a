"""Precise RoI pooling (Jiang et al., ECCV 2018) as two matrix products, so it needs no compiled extension."""

import torch
from torch import Tensor


def precise_roi_pool(features: Tensor, boxes_xyxy: Tensor, bins: int, scale: float = 1.0) -> Tensor:
    """The exact mean of the bilinearly interpolated map over each bin. It is differentiable in the boxes too.

    Args:
        features: (batch, channels, height, width). Cell (i, j) sits at the point x = j, y = i, with zeros all around.
        boxes_xyxy: (batch, boxes, 4). A box whose width or height is not positive gives zeros.
        bins: along each side.
        scale: cells for each unit of the boxes.

    Returns:
        (batch, boxes, channels, bins, bins).
    """
    _, channels, height, width = features.shape
    left, top, right, bottom = (boxes_xyxy * scale).unbind(-1)
    row_weights, column_weights = _bin_weights(top, bottom, bins, height), _bin_weights(left, right, bins, width)
    strips = row_weights.flatten(1, 2) @ features.permute(0, 2, 3, 1).flatten(2)
    strips = strips.unflatten(1, (-1, bins)).unflatten(-1, (width, channels))
    return (column_weights[:, :, None] @ strips).permute(0, 1, 4, 2, 3)


def _bin_weights(low: Tensor, high: Tensor, bins: int, cells: int) -> Tensor:
    """The mean over each bin of each cell's interpolation triangle, along one axis: (..., bins, cells)."""
    bin_length = ((high - low).clamp(min=0) / bins)[..., None, None]
    edges = low[..., None, None] + bin_length * torch.arange(bins + 1, device=low.device)[:, None]
    reach = (edges - torch.arange(cells, device=low.device)).clamp(-1, 1)
    integral = reach - reach * reach.abs() / 2
    return (integral[..., 1:, :] - integral[..., :-1, :]) / torch.where(bin_length > 0, bin_length, torch.inf)
