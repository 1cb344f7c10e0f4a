"""The one interface through which trackers run networks."""

from typing import Protocol

from keepsight.arrays import Array


class Network(Protocol):
    """A model's graphs on some runtime. It holds no target state, and may be called from several threads."""

    @property
    def description(self) -> str:
        """The runtime, device and precision in use, such as "openvino cpu int8"."""

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        """Run the graph of that name. Arrays have a leading batch axis; images are RGB bytes (batch, h, w, 3)."""
