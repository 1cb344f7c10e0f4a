"""The first blocks of DINOv2 (Oquab et al., 2023), for a template and a search image."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.nn.layers.vit_block import VitBlock, encode_alone

SMALL_WIDTH, SMALL_HEADS = 384, 6


class Dinov2(nn.Module):
    """The parts of the backbone. How tokens pass through its blocks is up to the model that holds it."""

    def __init__(self, patch: int, width: int, heads: int, depth: int, template_cells: int, search_cells: int) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, patch, patch)
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.template_position = nn.Parameter(0.02 * torch.randn(template_cells, template_cells, width))
        self.search_position = nn.Parameter(0.02 * torch.randn(search_cells, search_cells, width))
        self.blocks = nn.ModuleList(VitBlock(width, heads, layer_scale=True) for _ in range(depth))

    def embed(self, image: Tensor, position: Tensor) -> Tensor:
        """A normalised image and its position code (rows, columns, width) to tokens, the class token first."""
        tokens = self.patches(image).flatten(2).transpose(1, 2) + position.flatten(0, 1)
        return torch.cat([self.class_token.expand(len(tokens), -1, -1), tokens], 1)

    def forward(self, image: Tensor, position: Tensor) -> Tensor:
        """The normalised tokens (batch, cells, width) of an image that passes all blocks alone."""
        tokens, _ = encode_alone(self.blocks, self.embed(image, position))
        return functional.layer_norm(tokens[:, 1:], tokens.shape[2:])
