"""ATOM's network: a ResNet and the overlap network. Its filter has no stored weights, as it is learnt on each video."""

import torch
from torch import Tensor

from keepsight.methods.filters.config import OnlineFilterConfig
from keepsight.methods.filters.overlap import OverlapNetwork, Pair
from keepsight.nn.backbones.resnet import ResNet
from keepsight.nn.layers.pixels import NormalisePixels
from keepsight.nn.model import Graph, Model


class AtomModel(Model):
    """Its graphs take and give maps as (batch, rows, columns, channels), and boxes as (x, y, w, h) in patch pixels."""

    def __init__(self, config: OnlineFilterConfig) -> None:
        super().__init__()
        self.config, self.frozen_backbone = config, config.frozen_backbone
        self.normalise = NormalisePixels()
        self.backbone = ResNet(config.depth)
        self.overlap = OverlapNetwork(self.backbone.channels, config.overlap_width, config.overlap_hidden_width)

    def features(self, patch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From RGB values (batch, size, size, 3) between 0 and 255 to the fine map, the coarse one and the filter's."""
        fine, coarse = self.backbone(self.normalise(patch))
        return channels_last(fine), channels_last(coarse), channels_last(self.filter_features(coarse))

    def filter_features(self, coarse: Tensor) -> Tensor:
        coarse = coarse.to(self.normalise.mean.dtype)
        return coarse * (coarse.square().mean((1, 2, 3), keepdim=True) + 1e-10).rsqrt()

    def modulation(self, fine: Tensor, coarse: Tensor, box: Tensor) -> Pair:
        """The overlap network's description of the target in `box` (batch, 4)."""
        return self.overlap.modulation(channels_first(fine), channels_first(coarse), box)

    def overlap_maps(self, fine: Tensor, coarse: Tensor, fine_gain: Tensor, coarse_gain: Tensor) -> Pair:
        fine, coarse = self.overlap.maps(channels_first(fine), channels_first(coarse), (fine_gain, coarse_gain))
        return channels_last(fine), channels_last(coarse)

    def judge(self, fine_map: Tensor, coarse_map: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """The predicted overlaps (batch, boxes) of boxes (batch, boxes, 4), and their gradients by the boxes."""
        with torch.autocast(boxes.device.type, enabled=False):
            return self.overlap.with_gradient((channels_first(fine_map), channels_first(coarse_map)), boxes)

    def frame_graphs(self) -> list[str]:
        return ["features", "overlap_maps", *["judge"] * self.config.refinement_steps]

    def graphs(self) -> dict[str, Graph]:
        config, width = self.config, self.config.overlap_width
        fine, coarse = (1, 2 * config.cells, 2 * config.cells), (1, config.cells, config.cells)
        fine_channels, coarse_channels = self.backbone.channels
        levels = {"fine": torch.zeros(*fine, fine_channels), "coarse": torch.zeros(*coarse, coarse_channels)}
        gains = {name: torch.zeros(1, width, 1, 1) for name in ("fine_gain", "coarse_gain")}
        maps = {"fine_map": torch.zeros(*fine, width), "coarse_map": torch.zeros(*coarse, width)}
        patch = torch.zeros(1, config.search_size, config.search_size, 3)
        return {
            "features": Graph({"patch": patch}, (*levels, "filter_features")),
            "modulation": Graph(levels | {"box": torch.ones(1, 4)}, tuple(gains)),
            "overlap_maps": Graph(levels | gains, tuple(maps)),
            "judge": Graph(maps | {"boxes": torch.ones(1, 1 + config.random_candidates, 4)}, ("overlaps", "gradients")),
        }


def channels_last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1)


def channels_first(maps: Tensor) -> Tensor:
    return maps.permute(0, 3, 1, 2)
