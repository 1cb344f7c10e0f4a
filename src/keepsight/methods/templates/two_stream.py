"""What STARK and TransT share: a backbone that sees each image alone."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.methods.templates.config import TwoStreamConfig
from keepsight.methods.templates.model import TemplateModel
from keepsight.nn.backbones.dinov2 import SMALL_HEADS, SMALL_WIDTH, Dinov2
from keepsight.nn.backbones.resnet import ResNet
from keepsight.nn.layers.low_rank import add_low_rank_updates, is_base_matrix
from keepsight.nn.layers.marks import Marks
from keepsight.nn.layers.tokens import as_tokens


class TwoStreamModel(TemplateModel):
    """With `fusing_blocks`, embedded tokens are as wide as DINOv2, and a tracker calls `narrow` after those blocks."""

    config: TwoStreamConfig

    def __init__(self, config: TwoStreamConfig, *, dilated: bool = False) -> None:
        super().__init__(config)
        self.backbone: Dinov2 | ResNet
        self.template_code: Tensor | None = None
        self.marks = Marks(SMALL_WIDTH) if config.marked else None
        if config.dinov2_depth:
            cells = config.template_cells, config.search_cells
            self.backbone = Dinov2(config.stride, SMALL_WIDTH, SMALL_HEADS, config.dinov2_depth, *cells)
            add_low_rank_updates(self.fusing_blocks, config.rank)
            # A frozen backbone cannot learn to mark a template's middle, as a trained ResNet does from its padding.
            if not config.marked:
                self.template_code = nn.Parameter(torch.zeros(config.template_cells**2, config.width))
        else:
            self.backbone = ResNet(config.resnet_depth, dilated=dilated)
        channels = self.backbone.channels[1] if isinstance(self.backbone, ResNet) else SMALL_WIDTH
        self.reduce = nn.Conv2d(channels, config.width, 1)

    @property
    def fusing_blocks(self) -> nn.ModuleList:
        return self.backbone.blocks[self.config.solo_depth :] if isinstance(self.backbone, Dinov2) else nn.ModuleList()

    def downloaded_keys(self) -> list[str]:
        keys = super().downloaded_keys()
        return list(filter(is_base_matrix, keys)) if self.config.fusing_blocks else keys

    def features(self, image: Tensor, *, template: bool) -> Tensor:
        """From bytes (batch, size, size, 3) to the backbone's tokens (batch, cells, channels)."""
        if isinstance(self.backbone, ResNet):
            return as_tokens(self.backbone(self.normalise(image)).layer3)
        position = self.backbone.template_position if template else self.backbone.search_position
        return self.backbone.alone(self.normalise(image), position, self.config.solo_depth)[:, 1:]

    def embed_templates(self, images: Tensor, coverage: Tensor | None) -> Tensor:
        """From images (batch, templates, size, size, 3) to tokens (batch, templates * cells, width)."""
        tokens = self.features(images.flatten(0, 1), template=True)
        if self.marks is not None:
            return tokens.reshape(len(images), -1, SMALL_WIDTH) + self.marks(coverage)
        tokens = self.narrow(tokens)
        if self.template_code is not None:
            tokens = tokens + self.template_code
        return tokens.reshape(len(images), -1, self.config.width)

    def embed_search(self, image: Tensor) -> Tensor:
        tokens = self.features(image, template=False)
        return self.narrow(tokens) if self.marks is None else tokens + self.marks.search

    def narrow(self, tokens: Tensor) -> Tensor:
        """From the backbone's channels to the config's width."""
        return as_tokens(self.reduce(self.normed(tokens).mT[..., None]))

    def normed(self, tokens: Tensor) -> Tensor:
        """The backbone's tokens as `reduce` takes them."""
        return functional.layer_norm(tokens, tokens.shape[-1:]) if self.config.dinov2_depth else tokens
