"""The one interface through which trackers run networks."""

from collections.abc import Sequence
from typing import Protocol

from keepsight.arrays import Array

Arrays = tuple[Array, ...]


class Network(Protocol):
    """A model's graphs on some runtime. It holds no target state, and may be called from several threads."""

    description: str  # the runtime, device and precision in use, such as "openvino cpu int8"

    def __call__(self, graph: str, *inputs: Array) -> Arrays:
        """Run the graph of that name. Arrays have a leading batch axis; images are RGB bytes (batch, h, w, 3)."""

    def batch(self, graph: str, calls: Sequence[Arrays]) -> list[Arrays]:
        """The outputs of several calls, each for one image and with inputs of the same shapes."""
        return [self(graph, *inputs) for inputs in calls]
