"""What every network offers to the runtimes."""

from collections.abc import Mapping
from typing import NamedTuple

from torch import Tensor, nn


class Graph(NamedTuple):
    """The signature of one entry point, from which it is exported at fixed shapes."""

    inputs: dict[str, Tensor]  # example values, in the order of the method's parameters
    outputs: tuple[str, ...]
    keywords: Mapping[str, Tensor] = {}  # optional parameters, which an export takes as its last inputs


class Model(nn.Module):
    """A network without target state. Each graph is a method from tensors to a tuple of tensors."""

    def graphs(self) -> dict[str, Graph]:
        """The entry points that a tracker calls, by method name."""
        raise NotImplementedError

    def pretrained_tensors(self) -> dict[str, Tensor]:
        """Frozen tensors, under this model's keys, that are downloaded by name and so left out of its weights file."""
        return {}
