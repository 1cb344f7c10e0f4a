"""The core of every attention layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def split_heads(tokens: Tensor, heads: int) -> Tensor:
    """(batch, tokens, width) to (batch, heads, tokens, head width)."""
    return tokens.unflatten(-1, (heads, -1)).transpose(1, 2)


class Attend(nn.Module):
    """Fused attention. It is a module, though without parameters, so that a hook can see what any layer attends to.

    Inputs are (batch, heads, tokens, head width), and `bias` is added to the logits. The result has its heads joined.
    """

    def __init__(self, scale: float | None = None, dropout: float = 0.0) -> None:
        super().__init__()
        self.scale, self.dropout = scale, dropout

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
        dropout = self.dropout if self.training else 0.0
        if queries.is_cpu and torch.is_autocast_enabled("cpu"):  # where the fused kernel is several times slower
            mixed = functional.dropout(self._weights(queries, keys, bias), dropout) @ values
        else:
            mixed = functional.scaled_dot_product_attention(queries, keys, values, bias, dropout, scale=self.scale)
        return mixed.transpose(1, 2).flatten(2)

    def weights(self, queries: Tensor, keys: Tensor, bias: Tensor | None = None) -> Tensor:
        """The weights that the fused kernel never stores, averaged over heads: (batch, queries, keys)."""
        return self._weights(queries, keys, bias).mean(1)

    def _weights(self, queries: Tensor, keys: Tensor, bias: Tensor | None) -> Tensor:
        logits = queries * (self.scale or queries.shape[-1] ** -0.5) @ keys.transpose(2, 3)
        return (logits if bias is None else logits + bias.to(logits.dtype)).softmax(-1)


def hiding_bias(hidden: Tensor) -> Tensor:
    """The bias that hides the keys where `hidden` is 1. It is finite, so that hiding all keys gives no NaN."""
    return hidden * -1e9


def slot_bias(absent: Tensor | None, template_keys: int, before: int = 0, after: int = 0) -> Tensor | None:
    """The bias (batch, 1, 1, keys) that hides the `absent` (batch, templates), whose keys lie between others."""
    if absent is None:
        return None
    hidden = absent[..., None].expand(-1, -1, template_keys // absent.shape[1]).flatten(1)
    return hiding_bias(functional.pad(hidden, (before, after)))[:, None, None]
