"""The modules of TransT-DPE. Each takes and returns the tokens (batch, cells, width) of one square map."""

import torch
from timm.layers import Mlp
from torch import Tensor, nn
from torch.nn import functional

from keepsight.nn.layers.tokens import as_map, as_tokens


class DynamicPosition(nn.Module):
    """DPE: F * g + F, with one factor g for each cell. If `neutral`, it starts as the identity, as a plug-in must."""

    title = "DPE"

    def __init__(self, width: int, cells: int, *, neutral: bool = False) -> None:
        super().__init__()
        self.squeeze = nn.Conv2d(width, 1, 3, padding=1)
        self.refine = Mlp(cells, cells, act_layer=nn.ReLU)
        if neutral:
            nn.init.zeros_(self.refine.fc2.weight)
            nn.init.zeros_(self.refine.fc2.bias)

    def forward(self, tokens: Tensor) -> Tensor:
        factor = self.refine(self.squeeze(as_map(tokens)).flatten(1))
        return tokens * factor[..., None] + tokens


class PositionLayer(nn.Module):
    """X + DPE(LN(X)). The paper writes LN(DPE(X)), but that norm would cancel the factor."""

    def __init__(self, width: int, cells: int, *, neutral: bool = False) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.dpe = DynamicPosition(width, cells)
        if neutral:
            nn.init.zeros_(self.norm.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.dpe(self.norm(tokens))


class ChannelAttention(nn.Module):
    """CDA: a gate from 0 to 1 for each channel, (batch, 1, width)."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.mlp = Mlp(width, hidden, act_layer=nn.ReLU)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.mlp(tokens.mean(1, keepdim=True)).sigmoid()


class SpatialAttention(nn.Module):
    """SDA: three convolutions of different reach on a quarter of the channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = width // 4
        self.reduce = nn.Conv2d(width, narrow, 1)
        self.branches = nn.ModuleList(
            nn.Conv2d(narrow, narrow, 3, stride, padding=dilation, dilation=dilation)
            for dilation, stride in ((1, (1, 1)), (2, (1, 2)), (4, (2, 1)))
        )
        self.widen = nn.Conv2d(3 * narrow, width, 1)

    def forward(self, tokens: Tensor) -> Tensor:
        reduced = self.reduce(as_map(tokens))
        maps = [functional.interpolate(branch(reduced), reduced.shape[2:], mode="bilinear") for branch in self.branches]
        return as_tokens(self.widen(torch.cat(maps, 1)))


class DomainAttention(nn.Module):
    """MDAE: F + CDA(F) * SDA(F). The decoder's form normalises that product, and may leave out either part."""

    def __init__(
        self, width: int, hidden: int, *, channel: bool = True, spatial: bool = True, norm: bool = False
    ) -> None:
        super().__init__()
        parts = " and ".join(name for name, used in (("SDA", spatial), ("CDA", channel)) if used)
        self.title = f"The decoder's {parts}" if norm else "MDAE"
        self.channel = ChannelAttention(width, hidden) if channel else None
        self.spatial = SpatialAttention(width) if spatial else nn.Identity()
        self.norm = nn.LayerNorm(width) if norm else nn.Identity()

    def forward(self, tokens: Tensor) -> Tensor:
        branch = self.spatial(tokens)
        return tokens + self.norm(branch if self.channel is None else self.channel(tokens) * branch)
