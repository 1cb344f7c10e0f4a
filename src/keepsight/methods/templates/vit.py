"""The plain vision transformer (Dosovitskiy et al., 2021). How tokens pass through its blocks is up to the model."""

import torch
from torch import Tensor, nn

from keepsight.methods.templates.config import VitConfig
from keepsight.nn.layers.low_rank import add_low_rank_updates
from keepsight.nn.layers.tokens import as_tokens
from keepsight.nn.layers.vit_block import encode_with_class_token, stack_blocks


class Vit(nn.Module):
    """A patch embedding, a position table for the templates and one for the search image, and the blocks.

    The first `solo_depth` blocks count as part of the embedding. They see each image alone, with a class token.
    """

    def __init__(self, config: VitConfig) -> None:
        super().__init__()
        width = config.width
        self.patches = nn.Conv2d(3, width, config.patch, config.patch)
        self.template_position = nn.Parameter(0.02 * torch.randn(1, config.template_cells**2, width))
        self.search_position = nn.Parameter(0.02 * torch.randn(1, config.search_cells**2, width))
        self.blocks = stack_blocks(width, config.heads, config.depth, config.drop_path, layer_scale=config.layer_scale)
        add_low_rank_updates(self.blocks[config.depth - config.adapted_blocks :], config.rank)
        self.solo_depth = config.solo_depth
        if config.solo_depth:
            self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, width))

    @property
    def joint_blocks(self) -> nn.ModuleList:
        return self.blocks[self.solo_depth :]

    def embed_templates(self, images: Tensor) -> Tensor:
        """Normalised images (batch, templates, 3, size, size) to tokens (batch, templates * cells, width)."""
        tokens = self._embed(images.flatten(0, 1), self.template_position)
        return tokens.reshape(len(images), -1, tokens.shape[2])

    def embed_search(self, image: Tensor) -> Tensor:
        return self._embed(image, self.search_position)

    def _embed(self, image: Tensor, position: Tensor) -> Tensor:
        tokens = as_tokens(self.patches(image)) + position
        return self.alone(tokens)[:, 1:] if self.solo_depth else tokens

    def alone(self, tokens: Tensor) -> Tensor:
        """The class token and then one image's tokens, after the solo blocks."""
        return encode_with_class_token(self.blocks[: self.solo_depth], self.class_token, tokens)
