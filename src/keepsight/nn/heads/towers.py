"""The convolutional heads of the published trackers. They give raw logits; trackers decode them in full precision."""

from collections import OrderedDict
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv_unit(channels: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        OrderedDict(conv=nn.Conv2d(channels, width, 3, padding=1), norm=nn.BatchNorm2d(width), relu=nn.ReLU())
    )


class Tower(nn.Module):
    """Four units of halving width, and a 1x1 convolution."""

    def __init__(self, channels: int, width: int, outputs: int = 1) -> None:
        super().__init__()
        widths = (channels, width, width // 2, width // 4, width // 8)
        self.unit1, self.unit2, self.unit3, self.unit4 = (conv_unit(*pair) for pair in pairwise(widths))
        self.output = nn.Conv2d(widths[-1], outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        return self.output(self.unit4(self.unit3(self.unit2(self.unit1(features)))))


class PyramidTower(Tower):
    """MixViT's tower, whose one output has four times the resolution of its input."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__(channels, width)
        self.adjust1, self.adjust2 = conv_unit(channels, width // 2), conv_unit(channels, width // 4)
        widths = (width // 2, width // 4, width // 8, 1)
        self.adjust3 = nn.Sequential(*(conv_unit(*pair) for pair in pairwise(widths)))
        self.adjust4 = nn.Sequential(*(conv_unit(*pair) for pair in pairwise(widths[1:])))

    def forward(self, features: Tensor) -> Tensor:
        coarse = self.unit2(self.unit1(features))
        middle = self.unit3(_enlarged(self.adjust1(features) + coarse, 2))
        fine = self.unit4(_enlarged(self.adjust2(features), 4) + _enlarged(middle, 2))
        return self.output(fine) + _enlarged(self.adjust3(coarse), 4) + _enlarged(self.adjust4(middle), 2)


class CentreHead(nn.Module):
    """For each cell: the score's logit (batch, n, n), then the size's logits and the offset (batch, 2, n, n)."""

    OUTPUTS = ("score_logits", "size_logits", "offsets")

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.score, self.size, self.offset = (Tower(channels, width, outputs) for outputs in (1, 2, 2))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.score(features)[:, 0], self.size(features), self.offset(features)


class CornerHead(nn.Module):
    """The logits (batch, 2, n, n) of where the top left and the bottom right corner lie."""

    def __init__(self, channels: int, width: int, tower: type[Tower] = Tower) -> None:
        super().__init__()
        self.top_left, self.bottom_right = tower(channels, width), tower(channels, width)

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([self.top_left(features), self.bottom_right(features)], 1)


def expected_corners(logits: Tensor) -> Tensor:
    """The corner head's (left, top, right, bottom) in fractions of the crop, (batch, 4), in float32 or better."""
    chances = logits.flatten(2).softmax(-1, dtype=torch.promote_types(logits.dtype, torch.float32)).view(logits.shape)
    steps = torch.arange(logits.shape[-1], dtype=chances.dtype, device=chances.device) / logits.shape[-1]
    return (torch.stack([chances.sum(2), chances.sum(3)], 2) * steps).sum(-1).flatten(1)


def _enlarged(features: Tensor, factor: int) -> Tensor:
    return functional.interpolate(features, scale_factor=factor)
