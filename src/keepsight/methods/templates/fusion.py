"""The residual layers from which the two-stream trackers build their fusion, after DETR.

Each gives LN(X + branch(X)) or, with `norm_branch` as in TransT-DPE, X + LN(branch(X)).
"""

from typing import Protocol

from timm.layers import Mlp
from torch import Tensor, nn
from torch.nn import functional

from keepsight.nn.layers.attention import Attend, split_heads


class FusionSizes(Protocol):
    @property
    def width(self) -> int: ...
    @property
    def heads(self) -> int: ...
    @property
    def feed_forward(self) -> int: ...
    @property
    def dropout(self) -> float: ...


class _Residual(nn.Module):
    def __init__(self, config: FusionSizes, norm_branch: bool) -> None:
        super().__init__()
        self.norm_branch = norm_branch
        self.dropout = nn.Dropout(config.dropout)
        self.norm = nn.LayerNorm(config.width)

    def _add(self, tokens: Tensor, branch: Tensor) -> Tensor:
        if self.norm_branch:
            return tokens + self.dropout(self.norm(branch))
        return self.norm(tokens + self.dropout(branch))


class AttentionLayer(_Residual):
    """`tokens` attend to `source`, which may be themselves. Position codes join queries and keys, never values."""

    def __init__(self, config: FusionSizes, *, norm_branch: bool = False) -> None:
        super().__init__(config, norm_branch)
        self.heads = config.heads
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.attend = Attend(dropout=config.dropout)
        self.proj = nn.Linear(config.width, config.width)

    def forward(
        self,
        tokens: Tensor,
        position: Tensor | None,
        source: Tensor,
        source_position: Tensor | None,
        bias: Tensor | None = None,
    ) -> Tensor:
        inputs = _placed(tokens, position), _placed(source, source_position), source
        # Exported, a slice of a weight is folded into a constant that can be quantised. A chunk is not.
        thirds = (slice(part * tokens.shape[2], (part + 1) * tokens.shape[2]) for part in range(3))
        parts = ((each, self.qkv.weight[rows], self.qkv.bias[rows]) for each, rows in zip(inputs, thirds, strict=True))
        queries, keys, values = (split_heads(functional.linear(*part), self.heads) for part in parts)
        return self._add(tokens, self.proj(self.attend(queries, keys, values, bias)))


class FeedForwardLayer(_Residual):
    def __init__(self, config: FusionSizes, *, norm_branch: bool = False) -> None:
        super().__init__(config, norm_branch)
        self.mlp = Mlp(config.width, config.feed_forward, act_layer=nn.ReLU, drop=(config.dropout, 0.0))

    def forward(self, tokens: Tensor) -> Tensor:
        return self._add(tokens, self.mlp(tokens))


class EncoderLayer(nn.Module):
    def __init__(self, config: FusionSizes) -> None:
        super().__init__()
        self.self_attention, self.feed_forward = AttentionLayer(config), FeedForwardLayer(config)

    def forward(self, tokens: Tensor, position: Tensor | None, bias: Tensor | None = None) -> Tensor:
        return self.feed_forward(self.self_attention(tokens, position, tokens, position, bias))


class DecoderLayer(nn.Module):
    def __init__(self, config: FusionSizes) -> None:
        super().__init__()
        self.self_attention, self.cross_attention = AttentionLayer(config), AttentionLayer(config)
        self.feed_forward = FeedForwardLayer(config)

    def forward(
        self, target: Tensor, query: Tensor, tokens: Tensor, position: Tensor | None, bias: Tensor | None = None
    ) -> Tensor:
        target = self.self_attention(target, query, target, query)
        return self.feed_forward(self.cross_attention(target, query, tokens, position, bias))


def _placed(tokens: Tensor, position: Tensor | None) -> Tensor:
    return tokens if position is None else tokens + position
