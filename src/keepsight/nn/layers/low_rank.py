"""Low-rank updates (Hu et al., 2021), which adapt a downloaded backbone with a small file."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class LowRankLinear(nn.Linear):
    """A linear layer whose matrix is `weight + up @ down`. The update starts at zero."""

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__(inputs, outputs)
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, tokens: Tensor) -> Tensor:
        # Runtimes fold this sum into one constant, so the update costs a tracker nothing.
        return functional.linear(tokens, self.weight + self.up @ self.down, self.bias)

    @torch.no_grad()
    def approach(self, matrix: Tensor) -> None:
        """Set the update that brings the layer's matrix nearest to `matrix`."""
        left, strengths, right = torch.linalg.svd(matrix - self.weight, full_matrices=False)
        rank = len(self.down)
        self.up.copy_(left[:, :rank] * strengths[:rank])
        self.down.copy_(right[:rank])


def is_base_matrix(key: str) -> bool:
    """Whether a transformer's tensor is one of the large ones, which stay frozen under low-rank updates."""
    return key.endswith(".weight") and "norm" not in key


def add_low_rank_updates(module: nn.Module, rank: int) -> None:
    """Replace every linear layer within `module`, which has no weights yet."""
    for name, layer in list(module.named_modules()):
        if isinstance(layer, nn.Linear):
            module.set_submodule(name, LowRankLinear(layer.in_features, layer.out_features, rank))
