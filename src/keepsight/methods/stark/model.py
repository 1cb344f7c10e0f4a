"""STARK (Yan et al., ICCV 2021): an encoder over all images' features, and a decoder with one target query."""

import torch
from torch import Tensor, nn

from keepsight.methods.stark.config import StarkConfig
from keepsight.methods.templates.fusion import DecoderLayer, EncoderLayer
from keepsight.methods.templates.model import start_xavier
from keepsight.methods.templates.two_stream import TwoStreamModel
from keepsight.nn.heads.perceptron import Perceptron
from keepsight.nn.heads.towers import CornerHead
from keepsight.nn.layers.attention import hiding_bias
from keepsight.nn.layers.tokens import as_map, sine_code, weighted_by_match
from keepsight.nn.layers.vit_block import encode_alone


class StarkModel(TwoStreamModel):
    """Each image comes with its padding: for each cell, 1 if it shows no part of the frame and else 0."""

    config: StarkConfig

    def __init__(self, config: StarkConfig) -> None:
        super().__init__(config)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        if config.decoder_layers:
            self.decoder_norm = nn.LayerNorm(config.width)
            self.query = nn.Parameter(torch.randn(1, config.width))
        corners = config.box_head == "corners"
        self.head = CornerHead(config.width, config.head_width) if corners else Perceptron(config.width, 4)
        self.score_head = Perceptron(config.width, 1) if config.scored else None
        self.outputs = ("corner_logits" if corners else "box_logits", "score_logit")[: 1 + config.scored]
        start_xavier(self.encoder, self.decoder)

    def template_extras(self) -> dict[str, Tensor]:
        padding = torch.zeros(1, self.config.template_count, *[self.config.template_cells] * 2)
        return {"padding": padding, **super().template_extras()}

    def search_extras(self) -> dict[str, Tensor]:
        return {"padding": torch.zeros(1, *[self.config.search_cells] * 2)}

    def template(self, images: Tensor, padding: Tensor, coverage: Tensor | None = None) -> tuple[Tensor, ...]:
        """The tokens, position code and key bias of all templates, each (batch, templates * cells, ...)."""
        places = (part.unflatten(0, images.shape[:2]).flatten(1, 2) for part in self._places(padding.flatten(0, 1)))
        return self.embed_templates(images, coverage), *places

    def search(self, image: Tensor, padding: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        """The logits of the corners or of the box and, for STARK-ST, the logit (batch, 1) that the target is there."""
        own = self.embed_search(image), *self._places(padding)
        tokens, position, bias = (torch.cat(pair, 1) for pair in zip(memory, own, strict=True))
        code, bias = position if self.config.position_code else None, bias[:, None, None]
        if self.config.fusing_blocks:
            tokens = self.narrow(encode_alone(self.fusing_blocks, tokens, bias)[0])
        for layer in self.encoder:
            tokens = layer(tokens, code, bias)
        search = tokens[:, -(self.config.search_cells**2) :]
        if self.decoder:
            target = torch.zeros_like(tokens[:, :1])
            for layer in self.decoder:
                target = layer(target, self.query, tokens, code, bias)
            target = self.decoder_norm(target)
            search = weighted_by_match(search, target)
        else:
            target = search.mean(1, keepdim=True)
        box = self.head(as_map(search) if self.config.box_head == "corners" else target[:, 0])
        return (box,) if self.score_head is None else (box, self.score_head(target[:, 0]))

    def _places(self, padding: Tensor) -> tuple[Tensor, Tensor]:
        return sine_code(padding, self.config.width), hiding_bias(padding.flatten(1))
