"""Running a varying number of templates on graphs of fixed shape."""

from collections.abc import Sequence

import numpy as np

from keepsight.arrays import Array
from keepsight.runtime.network import Arrays, Network
from keepsight.weights.exports import Manifest


class TemplateSlots(Network):
    """Fills the unused slots with the first template, and has the graphs ignore them.

    Which slots are `absent` travels from `template` to `search` as the last part of the memory.
    """

    def __init__(self, network: Network, slots: int) -> None:
        self._network, self._slots = network, np.arange(slots)
        self.description = network.description

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        if graph != "template":
            return self._network(graph, *inputs)
        used = self._slots < inputs[0].shape[1]
        absent = (~used)[None].astype(np.float32)
        return *self._network(graph, *(part[:, self._slots * used] for part in inputs), absent), absent

    def batch(self, graph: str, calls: Sequence[Arrays]) -> list[Arrays]:
        return super().batch(graph, calls) if graph == "template" else self._network.batch(graph, calls)


def with_slots(network: Network, manifest: Manifest) -> Network:
    """The network of an export, as its tracker calls it."""
    if "absent" not in manifest.graphs.get("template", {}).get("inputs", ()):
        return network
    return TemplateSlots(network, manifest.input_shape("template", "absent")[1])
