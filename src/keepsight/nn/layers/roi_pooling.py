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
    return RoiPooling(features, boxes_xyxy, bins, scale).pooled


def xywh_to_xyxy(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], -1)


class RoiPooling:
    """One application of `precise_roi_pool`, with its gradient spelt out for runtimes that cannot differentiate."""

    def __init__(self, features: Tensor, boxes_xyxy: Tensor, bins: int, scale: float) -> None:
        _, channels, height, width = features.shape
        left, top, right, bottom = (boxes_xyxy * scale).unbind(-1)
        self._scale = scale
        self._rows, self._columns = _Bins(top, bottom, bins, height), _Bins(left, right, bins, width)
        self._map = features.permute(0, 2, 3, 1).flatten(2)
        strips = (self._rows.weights.flatten(1, 2) @ self._map).unflatten(1, (-1, bins))
        self._strips = strips.unflatten(-1, (width, channels))
        self.pooled = (self._columns.weights[:, :, None] @ self._strips).permute(0, 1, 4, 2, 3)

    def box_gradient(self, upstream: Tensor) -> Tensor:
        """From a gradient by `pooled` to the gradient by each box's x, y, w and h: (batch, boxes, 4)."""
        upstream = upstream.permute(0, 1, 3, 4, 2)
        by_columns = (upstream @ self._strips.mT).sum(2)
        by_strips = self._columns.weights[:, :, None].mT @ upstream
        by_rows = (by_strips.flatten(3).flatten(1, 2) @ self._map.mT).reshape(self._rows.weights.shape)
        (by_x, by_w), (by_y, by_h) = self._columns.gradient(by_columns), self._rows.gradient(by_rows)
        return self._scale * torch.stack([by_x, by_y, by_w, by_h], -1)


class _Bins:
    """Along one axis, `weights` (..., bins, cells) holds the mean over each bin of each cell's triangle function."""

    def __init__(self, low: Tensor, high: Tensor, bins: int, cells: int) -> None:
        length = ((high - low).clamp(min=0) / bins)[..., None, None]
        self._edge_numbers = torch.arange(bins + 1, device=low.device)[:, None]
        edges = low[..., None, None] + length * self._edge_numbers
        self._reach = (edges - torch.arange(cells, device=low.device)).clamp(-1, 1)
        self._length = torch.where(length > 0, length, torch.inf)
        self.weights = self._per_bin(self._reach - self._reach * self._reach.abs() / 2)

    def gradient(self, upstream: Tensor) -> tuple[Tensor, Tensor]:
        """From a gradient by `weights` to those by the interval's start and by its whole length."""
        triangle = 1 - self._reach.abs()
        by_bin_length = self._per_bin(triangle * self._edge_numbers) - self.weights / self._length
        by_start = (upstream * self._per_bin(triangle)).sum((-2, -1))
        return by_start, (upstream * by_bin_length).sum((-2, -1)) / self.weights.shape[-2]

    def _per_bin(self, at_edges: Tensor) -> Tensor:
        return (at_edges[..., 1:, :] - at_edges[..., :-1, :]) / self._length
