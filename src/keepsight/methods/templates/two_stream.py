"""What STARK and TransT share: a backbone that sees each image alone."""

import torch
from torch import Tensor, nn

from keepsight.methods.templates.config import TwoStreamConfig
from keepsight.methods.templates.model import TemplateModel
from keepsight.nn.backbones.dinov2 import SMALL_HEADS, SMALL_WIDTH, Dinov2
from keepsight.nn.backbones.resnet import ResNet
from keepsight.nn.layers.marks import Marks
from keepsight.nn.layers.tokens import as_map, as_tokens


class TwoStreamModel(TemplateModel):
    config: TwoStreamConfig

    def __init__(self, config: TwoStreamConfig, *, dilated: bool = False) -> None:
        super().__init__(config)
        self.backbone: Dinov2 | ResNet
        self.template_code: Tensor | None = None
        if config.dinov2_depth:
            cells = config.template_cells, config.search_cells
            self.backbone = Dinov2(config.stride, SMALL_WIDTH, SMALL_HEADS, config.dinov2_depth, *cells)
            # A frozen backbone cannot learn to mark a template's middle, as a trained ResNet does from its padding.
            self.template_code = nn.Parameter(torch.zeros(config.template_cells**2, config.width))
        else:
            self.backbone = ResNet(config.resnet_depth, dilated=dilated)
        channels = self.backbone.channels[1] if isinstance(self.backbone, ResNet) else SMALL_WIDTH
        self.reduce = nn.Conv2d(channels, config.width, 1)
        self.marks = Marks(config.width) if config.marked else None

    def features(self, image: Tensor, *, template: bool) -> Tensor:
        """From bytes (batch, size, size, 3) to the backbone's tokens (batch, cells, channels)."""
        if isinstance(self.backbone, ResNet):
            return as_tokens(self.backbone(self.normalise(image)).layer3)
        position = self.backbone.template_position if template else self.backbone.search_position
        return self.backbone(self.normalise(image), position)

    def embed_templates(self, images: Tensor, coverage: Tensor | None) -> Tensor:
        """From images (batch, templates, size, size, 3) to tokens (batch, templates * cells, width)."""
        tokens = self._reduced(images.flatten(0, 1), template=True)
        tokens = tokens if self.template_code is None else tokens + self.template_code
        tokens = tokens.reshape(len(images), -1, self.config.width)
        return tokens if self.marks is None else tokens + self.marks(coverage)

    def embed_search(self, image: Tensor) -> Tensor:
        tokens = self._reduced(image, template=False)
        return tokens if self.marks is None else tokens + self.marks.search

    def _reduced(self, image: Tensor, *, template: bool) -> Tensor:
        return as_tokens(self.reduce(as_map(self.features(image, template=template))))
