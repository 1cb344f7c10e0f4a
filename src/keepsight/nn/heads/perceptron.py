"""The head that reads one token."""

from torch import Tensor, nn


class Perceptron(nn.Module):
    """Three linear layers with ReLU between them."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(width, size) for size in (width, width, outputs))

    def forward(self, tokens: Tensor) -> Tensor:
        first, second, last = self.layers
        return last(second(first(tokens).relu()).relu())
