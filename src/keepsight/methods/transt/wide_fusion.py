"""TransT's fusion layers, made of a pretrained transformer's blocks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from keepsight.methods.transt.config import TranstConfig
from keepsight.nn.backbones.dinov2 import SMALL_HEADS, SMALL_WIDTH
from keepsight.nn.layers.attention import Attend
from keepsight.nn.layers.dpe import PositionLayer
from keepsight.nn.layers.vit_block import SelfAttention, VitBlock

# Of the template and the search image, within and then across. In keepsight-s, a template ignores the search image.
STARTING_GAINS = (1.0, 0.8), (0.0, 0.2)


class Exchange(nn.Module):
    """Each stream attends to itself or, if `across`, attends to the other and passes the feed-forward layer."""

    def __init__(self, config: TranstConfig, *, across: bool) -> None:
        super().__init__()
        self.across = across
        sides = config.template_cells, config.search_cells
        self.attends = nn.ModuleList(Attend() for _ in sides)
        self.endings = nn.ModuleList(
            PositionLayer(SMALL_WIDTH, side**2, neutral=True) if config.dpe else nn.Identity() for side in sides
        )

    def forward(self, block: VitBlock, gains: Tensor, streams: Sequence[Tensor]) -> list[Tensor]:
        """The streams are the template's tokens and the search image's, and `gains` (2, heads) scale their heads."""
        attention, results = block.attn, []
        assert isinstance(attention, SelfAttention)
        queries, sources = zip(*(attention.project(block.norm1(tokens)) for tokens in streams), strict=True)
        for own, tokens in enumerate(streams):
            keys, values = sources[1 - own if self.across else own]
            branch = attention.proj(self.attends[own](queries[own], keys, values * gains[own, :, None, None]))
            if self.across:  # the block's bias was added within the stream
                tokens = block.feed_forward(tokens + block.scale1(branch - attention.proj.bias))
            else:
                tokens = tokens + block.scale1(branch)
            results.append(self.endings[own](tokens))
        return results


class WideFusion(nn.Module):
    """A block that attended to both images at once now attends to each in turn, with the same weights."""

    def __init__(self, config: TranstConfig) -> None:
        super().__init__()
        self.within = nn.ModuleList(Exchange(config, across=False) for _ in range(config.fusing_blocks))
        self.across = nn.ModuleList(Exchange(config, across=True) for _ in range(config.fusing_blocks))

    def forward(self, blocks: nn.ModuleList, gains: Tensor, *streams: Tensor) -> Sequence[Tensor]:
        for block, gain, within, across in zip(
            blocks, gains.view(-1, 2, 2, SMALL_HEADS), self.within, self.across, strict=True
        ):
            streams = across(block, gain[1], within(block, gain[0], streams))
        return streams


def starting_gains(config: TranstConfig) -> Tensor:
    """For each block, step, stream and head. They are flat, so that training treats them as it does biases."""
    return torch.tensor(STARTING_GAINS)[..., None].repeat(config.fusing_blocks, 1, 1, SMALL_HEADS).flatten()
