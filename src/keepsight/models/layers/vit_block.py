"""The pre-norm transformer block of the vision transformers."""

from typing import NamedTuple

import torch
from timm.layers import LayerScale, Mlp
from torch import Tensor, nn
from torch.nn import functional


class KeysValues(NamedTuple):
    """What other tokens need in order to attend to some tokens: each (batch, heads, tokens, head width)."""

    keys: Tensor
    values: Tensor


class SelfAttention(nn.Module):
    """Tokens attend to each other and, if it is given, to a memory of other tokens that does not attend back."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)

    def forward(self, tokens: Tensor, memory: KeysValues | None = None) -> tuple[Tensor, KeysValues]:
        queries, keys, values = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        own = KeysValues(keys, values)
        if memory is not None:
            keys, values = torch.cat([memory.keys, keys], 2), torch.cat([memory.values, values], 2)
        mixed = functional.scaled_dot_product_attention(queries, keys, values)
        return self.proj(mixed.transpose(1, 2).flatten(2)), own


class VitBlock(nn.Module):
    """Attention and a feed-forward layer on tokens (batch, tokens, width). Also returns the tokens' keys and values."""

    def __init__(self, width: int, heads: int, *, layer_scale: bool = False) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.attn = SelfAttention(width, heads)
        self.scale1 = LayerScale(width, 1.0) if layer_scale else nn.Identity()
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.mlp = Mlp(width, 4 * width)
        self.scale2 = LayerScale(width, 1.0) if layer_scale else nn.Identity()

    def forward(self, tokens: Tensor, memory: KeysValues | None = None) -> tuple[Tensor, KeysValues]:
        attended, own = self.attn(self.norm1(tokens), memory)
        tokens = tokens + self.scale1(attended)
        return tokens + self.scale2(self.mlp(self.norm2(tokens))), own
