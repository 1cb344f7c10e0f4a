"""The plain vision transformer (Dosovitskiy et al., 2021). How tokens pass through its blocks is up to the model."""

import torch
from torch import Tensor, nn

from keepsight.methods.templates.config import VitConfig
from keepsight.nn.layers.low_rank import add_low_rank_updates
from keepsight.nn.layers.tokens import as_tokens
from keepsight.nn.layers.vit_block import stack_blocks


class Vit(nn.Module):
    """A patch embedding, a position table for the templates and one for the search image, and the blocks."""

    def __init__(self, config: VitConfig) -> None:
        super().__init__()
        width = config.width
        self.patches = nn.Conv2d(3, width, config.patch, config.patch)
        self.template_position = nn.Parameter(0.02 * torch.randn(1, config.template_cells**2, width))
        self.search_position = nn.Parameter(0.02 * torch.randn(1, config.search_cells**2, width))
        self.blocks = stack_blocks(width, config.heads, config.depth, config.drop_path, layer_scale=config.layer_scale)
        add_low_rank_updates(self.blocks[config.depth - config.adapted_blocks :], config.rank)

    def embed_templates(self, images: Tensor) -> Tensor:
        """Normalised images (batch, templates, 3, size, size) to tokens (batch, templates * cells, width)."""
        tokens = as_tokens(self.patches(images.flatten(0, 1))) + self.template_position
        return tokens.reshape(len(images), -1, tokens.shape[2])

    def embed_search(self, image: Tensor) -> Tensor:
        return as_tokens(self.patches(image)) + self.search_position
