"""The first blocks of DINOv2 (Oquab et al., 2023), for a template and a search image."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.models.layers.vit_block import VitBlock

_BLOCK_KEYS = {
    "norm1": "norm1",
    "attn.proj": "attention.output.dense",
    "norm2": "norm2",
    "mlp.fc1": "mlp.fc1",
    "mlp.fc2": "mlp.fc2",
}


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

    def load_pretrained(self, published: dict[str, Tensor]) -> None:
        """Start from tensors in the layout of `facebook/dinov2-small`."""
        position = published["embeddings.position_embeddings"]
        state = {
            "class_token": published["embeddings.cls_token"] + position[:, :1],
            "template_position": _resized(position[0, 1:], len(self.template_position)),
            "search_position": _resized(position[0, 1:], len(self.search_position)),
        }
        for kind in ("weight", "bias"):
            state[f"patches.{kind}"] = published[f"embeddings.patch_embeddings.projection.{kind}"]
        for index in range(len(self.blocks)):
            ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
            for number in (1, 2):
                state[f"{ours}.scale{number}.gamma"] = published[f"{theirs}.layer_scale{number}.lambda1"]
            for kind in ("weight", "bias"):
                parts = [published[f"{theirs}.attention.attention.{part}.{kind}"] for part in ("query", "key", "value")]
                state[f"{ours}.attn.qkv.{kind}"] = torch.cat(parts)
                state |= {f"{ours}.{a}.{kind}": published[f"{theirs}.{b}.{kind}"] for a, b in _BLOCK_KEYS.items()}
        self.load_state_dict(state)


def _resized(position: Tensor, cells: int) -> Tensor:
    """A square position table (tokens, width) as (cells, cells, width)."""
    table = position.T.unflatten(1, (math.isqrt(len(position)), -1))
    return functional.interpolate(table[None], (cells, cells), mode="bicubic")[0].permute(1, 2, 0)
