"""The convolutional vision transformer (Wu et al., 2021), as MixFormer uses it.

Its convolutions need each image's grid, so tokens here are (batch, images, rows, columns, width).
"""

from collections import OrderedDict

from timm.layers import QuickGELU
from torch import Tensor, nn

from keepsight.nn.layers.attention import Attend, split_heads
from keepsight.nn.layers.vit_block import KeysValues, stack_blocks


class ConvProjection(nn.Module):
    """A depthwise convolution on each image and a linear layer, giving one sequence (batch, tokens, width)."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        depthwise = nn.Conv2d(width, width, 3, stride, padding=1, groups=width, bias=False)
        self.local = nn.Sequential(OrderedDict(conv=depthwise, bn=nn.BatchNorm2d(width)))
        self.linear = nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.linear(_on_each_image(self.local, tokens).flatten(1, 3))


class ConvAttention(nn.Module):
    """Like `SelfAttention`, with keys and values at half the resolution."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value = (ConvProjection(width, stride) for stride in (1, 2, 2))
        self.attend = Attend(scale=width**-0.5)  # the full width, not a head's
        self.proj = nn.Linear(width, width)

    def forward(self, tokens: Tensor, memory: KeysValues | None, bias: Tensor | None) -> tuple[Tensor, KeysValues]:
        queries, own = split_heads(self.query(tokens), self.heads), self.keys_values(tokens)
        return self.proj(self.attend(queries, *own.after(memory), bias)).reshape(tokens.shape), own

    def keys_values(self, tokens: Tensor) -> KeysValues:
        return KeysValues(split_heads(self.key(tokens), self.heads), split_heads(self.value(tokens), self.heads))


class CvtStage(nn.Module):
    """An overlapping patch embedding that shrinks the grid by `stride`, and the blocks that follow it."""

    def __init__(self, channels: int, width: int, heads: int, depth: int, stride: int, drop_path: float) -> None:
        super().__init__()
        self.patches = nn.Conv2d(channels, width, 2 * stride - 1, stride, padding=stride // 2)
        self.norm = nn.LayerNorm(width)
        self.blocks = stack_blocks(
            width, heads, depth, drop_path, eps=1e-5, activation=QuickGELU, attention=ConvAttention
        )

    def embed(self, tokens: Tensor) -> Tensor:
        return self.norm(_on_each_image(self.patches, tokens))


def key_count(tokens: Tensor) -> int:
    """How many keys `ConvAttention` makes of these tokens."""
    _, images, rows, columns, _ = tokens.shape
    return images * ((rows + 1) // 2) * ((columns + 1) // 2)


def _on_each_image(convolution: nn.Module, tokens: Tensor) -> Tensor:
    maps = convolution(tokens.flatten(0, 1).permute(0, 3, 1, 2))
    return maps.permute(0, 2, 3, 1).unflatten(0, tokens.shape[:2])
