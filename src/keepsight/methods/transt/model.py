"""TransT (Chen et al., CVPR 2021): two streams that attend to themselves and to each other. Also TransT-DPE."""

import torch
from torch import Tensor, nn

from keepsight.methods.templates.fusion import AttentionLayer, FeedForwardLayer
from keepsight.methods.templates.model import start_xavier
from keepsight.methods.templates.two_stream import TwoStreamModel
from keepsight.methods.transt.config import TranstConfig
from keepsight.methods.transt.wide_fusion import WideFusion, starting_gains
from keepsight.nn.heads.perceptron import Perceptron
from keepsight.nn.layers.dpe import DomainAttention, PositionLayer
from keepsight.nn.layers.tokens import sine_code


def _position_layer(config: TranstConfig, side: int) -> nn.Module:
    return PositionLayer(config.width, side**2) if config.dpe else nn.Identity()


def _anchor_logits(cells: int) -> Tensor:
    """What is added to each cell's box logits (cells * cells, 4): those of its centre, and 0 for the sides."""
    axis = ((torch.arange(cells) + 0.5) / cells).logit()
    centres = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1).flatten(0, 1)
    return torch.cat([centres, torch.zeros_like(centres)], 1)


class SelfFusion(nn.Module):
    """A stream attends to itself: TransT's ECA, or SFE."""

    def __init__(self, config: TranstConfig, ending: nn.Module) -> None:
        super().__init__()
        self.attention, self.ending = AttentionLayer(config, norm_branch=config.sfe), ending

    def forward(self, tokens: Tensor, position: Tensor | None) -> Tensor:
        return self.ending(self.attention(tokens, position, tokens, position))


class CrossFusion(nn.Module):
    """A stream attends to the other: TransT's CFA, or CFF."""

    def __init__(self, config: TranstConfig, ending: nn.Module) -> None:
        super().__init__()
        self.attention = AttentionLayer(config, norm_branch=config.cff)
        self.feed_forward, self.ending = FeedForwardLayer(config, norm_branch=config.cff), ending

    def forward(self, tokens: Tensor, position: Tensor | None, other: Tensor, other_position: Tensor | None) -> Tensor:
        return self.ending(self.feed_forward(self.attention(tokens, position, other, other_position)))


class Stream(nn.Module):
    """The layers that update the tokens of one image, whose map is `side` cells wide."""

    sine: Tensor

    def __init__(self, config: TranstConfig, side: int) -> None:
        super().__init__()
        layers = range(config.fusion_layers)
        self.within = nn.ModuleList(SelfFusion(config, _position_layer(config, side)) for _ in layers)
        self.across = nn.ModuleList(CrossFusion(config, _position_layer(config, side)) for _ in layers)
        self.enhance = DomainAttention(config.width, config.feed_forward) if config.mdae else nn.Identity()
        self.register_buffer("sine", sine_code(torch.zeros(1, side, side), config.width), persistent=False)
        self._sine_throughout = not config.dpe

    def position(self, layer: int) -> Tensor | None:
        return self.sine if layer == 0 or self._sine_throughout else None


class TranstModel(TwoStreamModel):
    config: TranstConfig
    anchors: Tensor
    outputs = ("class_logits", "box_logits")

    def __init__(self, config: TranstConfig) -> None:
        super().__init__(config, dilated=config.dilated)
        self.wide = WideFusion(config)
        self.gains = nn.Parameter(starting_gains(config)) if config.fusing_blocks else None
        self.template_stream = Stream(config, config.template_cells)
        self.search_stream = Stream(config, config.search_cells)
        if config.decoder_sda or config.decoder_cda:
            ending: nn.Module = DomainAttention(
                config.width, config.feed_forward, channel=config.decoder_cda, spatial=config.decoder_sda, norm=True
            )
        else:
            ending = _position_layer(config, config.search_cells)
        self.decoder = CrossFusion(config, ending)
        self.decoder_norm = nn.Identity() if config.cff else nn.LayerNorm(config.width)
        self.class_head, self.box_head = Perceptron(config.width, 2), Perceptron(config.width, 4)
        if config.cell_anchors:
            self.register_buffer("anchors", _anchor_logits(config.search_cells), persistent=False)
        start_xavier(*(part for part in self.modules() if isinstance(part, AttentionLayer | FeedForwardLayer)))

    def template(self, images: Tensor, coverage: Tensor | None = None) -> tuple[Tensor, ...]:
        """The one template's tokens after the last step that ignores the search: TransT's first self-attention."""
        tokens = self.embed_templates(images, coverage)
        return (tokens if self.config.fusing_blocks else self._within_first(tokens),)

    def search(self, image: Tensor, template: Tensor) -> tuple[Tensor, ...]:
        """For each search cell, the logits of (target, background) and those of (cx, cy, w, h) in the whole crop."""
        search, ours, theirs = self.embed_search(image), self.search_stream, self.template_stream
        if self.config.fusing_blocks:
            template, search = map(self.narrow, self.wide(self.fusing_blocks, self.gains, template, search))
            template = self._within_first(template)
        for index in range(self.config.fusion_layers):
            search_position, template_position = ours.position(index), theirs.position(index)
            if index > 0:
                template = theirs.within[index](template, template_position)
            search = ours.within[index](search, search_position)
            template, search = (
                theirs.across[index](template, template_position, search, search_position),
                ours.across[index](search, search_position, template, template_position),
            )
        last = self.config.fusion_layers
        fused = self.decoder(ours.enhance(search), ours.position(last), theirs.enhance(template), theirs.position(last))
        fused = self.decoder_norm(fused)
        boxes = self.box_head(fused)
        return self.class_head(fused), boxes + self.anchors if self.config.cell_anchors else boxes

    def _within_first(self, template: Tensor) -> Tensor:
        return self.template_stream.within[0](template, self.template_stream.position(0))
