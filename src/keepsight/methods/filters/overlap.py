"""ATOM's overlap network (Danelljan et al., CVPR 2019, section 3.1): how well a box fits the target of a reference."""

import torch
from torch import Tensor, nn

from keepsight.nn.layers.roi_pooling import RoiPooling, precise_roi_pool, xywh_to_xyxy

Pair = tuple[Tensor, Tensor]  # one tensor for the backbone's stride 8 ("fine") and one for its stride 16 ("coarse")


class OverlapNetwork(nn.Module):
    """Boxes are (x, y, w, h) in pixels of the patch. The prediction's target is 2 * overlap - 1."""

    def __init__(self, channels: tuple[int, int], width: int, hidden_width: int) -> None:
        super().__init__()
        self.fine = _Level(channels[0], width // 2, width, hidden_width, bins=5, stride=8)
        self.coarse = _Level(channels[1], width, width, hidden_width, bins=3, stride=16)
        self.summary = _unit(width // 2, width, 3)
        self.predictor = nn.Linear(2 * hidden_width, 1)

    def modulation(self, fine: Tensor, coarse: Tensor, box: Tensor) -> Pair:
        """Channel gains (batch, width, 1, 1) that describe the target in `box` (batch, 4) of the reference's maps."""
        corners = xywh_to_xyxy(box[:, None])
        pooled_fine = precise_roi_pool(self.fine.reference(fine), corners, 3, self.fine.scale)[:, 0]
        pooled_coarse = precise_roi_pool(self.coarse.reference(coarse), corners, 1, self.coarse.scale)[:, 0]
        joined = torch.cat([self.summary(pooled_fine), pooled_coarse], 1)
        return self.fine.modulation(joined), self.coarse.modulation(joined)

    def maps(self, fine: Tensor, coarse: Tensor, modulation: Pair) -> Pair:
        """The maps from which boxes are judged: (batch, width, rows, columns)."""
        return self.fine.test(fine) * modulation[0], self.coarse.test(coarse) * modulation[1]

    def forward(self, maps: Pair, boxes: Tensor) -> Tensor:
        """The predictions (batch, boxes) for boxes (batch, boxes, 4)."""
        return self._judge(maps, boxes)[0]

    def with_gradient(self, maps: Pair, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """The predictions and their gradients by the boxes, in evaluation mode. It needs no autograd, so it exports."""
        predictions, poolings, hidden = self._judge(maps, boxes)
        by_hidden = (self.predictor.weight * (hidden > 0)).chunk(2, -1)
        fine, coarse = (
            pooling.box_gradient(level.pull_back(upstream).reshape(pooling.pooled.shape))
            for level, pooling, upstream in zip((self.fine, self.coarse), poolings, by_hidden, strict=True)
        )
        return predictions, fine + coarse

    def _judge(self, maps: Pair, boxes: Tensor) -> tuple[Tensor, list[RoiPooling], Tensor]:
        levels, corners = (self.fine, self.coarse), xywh_to_xyxy(boxes)
        poolings = [
            RoiPooling(map_, corners, level.bins, level.scale) for level, map_ in zip(levels, maps, strict=True)
        ]
        hidden = torch.cat([level.hidden(pooling.pooled) for level, pooling in zip(levels, poolings, strict=True)], -1)
        return self.predictor(hidden).reshape(boxes.shape[:2]), poolings, hidden


class _Level(nn.Module):
    """The layers that work on one of the backbone's maps."""

    def __init__(
        self, channels: int, reference_width: int, width: int, hidden_width: int, *, bins: int, stride: int
    ) -> None:
        super().__init__()
        self.bins, self.scale = bins, 1 / stride
        self.reference = _unit(channels, reference_width, 3, padding=1)
        self.modulation = _unit(2 * width, width, 1)
        self.test = nn.Sequential(_unit(channels, width, 3, padding=1), _unit(width, width, 3, padding=1))
        self.linear = nn.Linear(width * bins**2, hidden_width)
        self.norm = nn.BatchNorm1d(hidden_width)

    def hidden(self, pooled: Tensor) -> Tensor:
        """From (batch, boxes, width, bins, bins) to (batch * boxes, hidden width)."""
        return self.norm(self.linear(pooled.flatten(2).flatten(0, 1))).relu()

    def pull_back(self, upstream: Tensor) -> Tensor:
        """From a gradient by the input of `hidden`'s ReLU to the gradient by its flattened argument."""
        assert self.norm.running_var is not None
        return (upstream * self.norm.weight * (self.norm.running_var + self.norm.eps).rsqrt()) @ self.linear.weight


def _unit(inputs: int, outputs: int, kernel: int, padding: int = 0) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, padding=padding), nn.BatchNorm2d(outputs), nn.ReLU())
