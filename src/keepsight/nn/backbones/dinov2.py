"""The first blocks of DINOv2 (Oquab et al., 2023), for a template and a search image."""

import torch
from torch import Tensor, nn

from keepsight.nn.layers.tokens import as_tokens
from keepsight.nn.layers.vit_block import VitBlock, encode_with_class_token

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

    def alone(self, image: Tensor, position: Tensor, depth: int) -> Tensor:
        """The tokens of a normalised image after `depth` blocks, the class token first.

        Its position code is (rows, columns, width).
        """
        tokens = as_tokens(self.patches(image)) + position.flatten(0, 1)
        return encode_with_class_token(self.blocks[:depth], self.class_token, tokens)
