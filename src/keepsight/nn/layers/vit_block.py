"""The pre-norm transformer block of the vision transformers."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import torch
from timm.layers import DropPath, LayerScale, Mlp
from torch import Tensor, nn

from keepsight.nn.layers.attention import Attend, slot_bias


class KeysValues(NamedTuple):
    """What other tokens need in order to attend to some tokens: each (batch, heads, tokens, head width)."""

    keys: Tensor
    values: Tensor

    def after(self, memory: Self | None) -> Self:
        if memory is None:
            return self
        return type(self)(torch.cat([memory.keys, self.keys], 2), torch.cat([memory.values, self.values], 2))


class SelfAttention(nn.Module):
    """Tokens attend to each other and, if it is given, to a memory of other tokens that does not attend back."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.attend = Attend()
        self.proj = nn.Linear(width, width)

    def forward(
        self, tokens: Tensor, memory: KeysValues | None = None, bias: Tensor | None = None
    ) -> tuple[Tensor, KeysValues]:
        queries, own = self.project(tokens)
        return self.proj(self.attend(queries, *own.after(memory), bias)), own

    def keys_values(self, tokens: Tensor) -> KeysValues:
        return self.project(tokens)[1]

    def project(self, tokens: Tensor) -> tuple[Tensor, KeysValues]:
        queries, keys, values = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        return queries, KeysValues(keys, values)


class VitBlock(nn.Module):
    """Attention and a feed-forward layer on tokens (batch, tokens, width). Also returns the tokens' keys and values.

    A model that acts between the two halves calls `attend` and `feed_forward` itself.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        *,
        layer_scale: bool = False,
        eps: float = 1e-6,
        activation: type[nn.Module] = nn.GELU,
        attention: type[nn.Module] = SelfAttention,
        drop_path: float = 0.0,
    ) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, eps=eps)
        self.attn = attention(width, heads)
        self.scale1 = LayerScale(width, 1.0) if layer_scale else nn.Identity()
        self.norm2 = nn.LayerNorm(width, eps=eps)
        self.mlp = Mlp(width, 4 * width, act_layer=activation)
        self.scale2 = LayerScale(width, 1.0) if layer_scale else nn.Identity()
        self.drop_path = DropPath(drop_path)

    def forward(
        self, tokens: Tensor, memory: KeysValues | None = None, bias: Tensor | None = None
    ) -> tuple[Tensor, KeysValues]:
        tokens, own = self.attend(tokens, memory, bias)
        return self.feed_forward(tokens), own

    def attend(
        self, tokens: Tensor, memory: KeysValues | None = None, bias: Tensor | None = None
    ) -> tuple[Tensor, KeysValues]:
        attended, own = self.attn(self.norm1(tokens), memory, bias)
        return tokens + self.drop_path(self.scale1(attended)), own

    def feed_forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.drop_path(self.scale2(self.mlp(self.norm2(tokens))))

    def attention_from(self, tokens: Tensor, keys: Tensor, bias: Tensor | None = None) -> Tensor:
        """The weights (batch, tokens, keys) that a few of the block's input tokens give, averaged over heads."""
        assert isinstance(self.attn, SelfAttention)
        queries, _ = self.attn.project(self.norm1(tokens))
        return self.attn.attend.weights(queries, keys, bias)


def stack_blocks(width: int, heads: int, depth: int, drop_path: float, **options: object) -> nn.ModuleList:
    """Blocks whose stochastic depth rises evenly to `drop_path`."""
    rates = [drop_path * index / max(depth - 1, 1) for index in range(depth)]
    return nn.ModuleList(VitBlock(width, heads, drop_path=rate, **options) for rate in rates)  # type: ignore[arg-type]


def encode_alone(
    blocks: Iterable[nn.Module], tokens: Tensor, bias: Tensor | None = None
) -> tuple[Tensor, list[Tensor]]:
    """The tokens after all blocks, and their cache: the keys, then the values, of each block in turn."""
    cache: list[Tensor] = []
    for block in blocks:
        tokens, own = block(tokens, None, bias)
        cache += own
    return tokens, cache


def encode_with_class_token(blocks: Iterable[nn.Module], class_token: Tensor, tokens: Tensor) -> Tensor:
    """The class token (1, 1, width) and then one image's tokens, after all blocks."""
    return encode_alone(blocks, torch.cat([class_token.expand(len(tokens), -1, -1), tokens], 1))[0]


def encode_against(
    blocks: Iterable[nn.Module], tokens: Tensor, cache: Sequence[Tensor], bias: Tensor | None = None
) -> Tensor:
    """The tokens after all blocks, in each of which they also attend to the cache from `encode_alone`."""
    for block, keys, values in zip(blocks, cache[::2], cache[1::2], strict=True):
        tokens, _ = block(tokens, KeysValues(keys, values), bias)
    return tokens


def encode_together(
    blocks: Iterable[Any], templates: Tensor, search: Tensor, absent: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Both after all blocks, in each of which they attend to themselves and to each other. Their grids may differ."""
    for block in blocks:
        seen, own = (block.attn.keys_values(block.norm1(part)) for part in (search, templates))
        search_keys, template_keys = seen.keys.shape[2], own.keys.shape[2]
        templates, _ = block(templates, seen, slot_bias(absent, template_keys, before=search_keys))
        search, _ = block(search, own, slot_bias(absent, template_keys, after=search_keys))
    return templates, search
