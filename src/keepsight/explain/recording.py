"""Watching a network while its tracker runs."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from cachetools import LRUCache
from torch import nn

from keepsight.arrays import Array, Floats, Image
from keepsight.methods.keepsight.model import KeepsightModel
from keepsight.nn.layers.attention import Attend
from keepsight.nn.layers.elimination import Eliminate
from keepsight.runtime.network import Network
from keepsight.runtime.pytorch import TorchNetwork


@dataclass
class Look:
    """One run of the search graph. Arrays have no batch axis."""

    image: Image
    templates: list[Image]
    outputs: tuple[Array, ...] = ()
    attention: dict[nn.Module, Floats] = field(default_factory=dict)  # (queries, keys), averaged over heads
    survivors: list[Array] = field(default_factory=list)  # the search cells that each elimination left

    def weights_in(self, layer: nn.Module) -> Floats:
        """The weights of the one attention inside `layer`."""
        (weights,) = (self.attention[part] for part in layer.modules() if part in self.attention)
        return weights


class Recorder(Network):
    """It runs another network and, while `looks` is a list, adds each search to it."""

    def __init__(self, network: TorchNetwork) -> None:
        self._network, self.description = network, network.description
        self.looks: list[Look] | None = None
        self._templates: list[Image] = []
        self._encoded: LRUCache[bytes, Image] = LRUCache(64)  # by their features

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        if graph == "template":
            return self._encode(*inputs)
        look = Look(inputs[0][0], self._templates_in(inputs))  # also unwatched, which keeps those in use in the cache
        if self.looks is None:
            return self._network(graph, *inputs)

        def note(module: nn.Module, arguments: Any, result: Any) -> None:
            if isinstance(module, Attend):
                queries, keys, _values, *bias = arguments
                look.attention[module] = module.weights(queries, keys, *bias)[0].cpu().numpy()
            elif isinstance(module, Eliminate):
                look.survivors.append(result[1][0].cpu().numpy())

        with ExitStack() as hooks:
            for module in self._network.model.modules():
                hooks.enter_context(module.register_forward_hook(note))
            outputs = self._network(graph, *inputs)
        look.outputs = tuple(output[0] for output in outputs)
        self.looks.append(look)
        return outputs

    def _encode(self, images: Array, *extras: Array) -> tuple[Array, ...]:
        memory = self._network("template", images, *extras)
        if isinstance(self._network.model, KeepsightModel):  # it encodes one at a time, and joins them as it needs
            self._encoded[memory[0].tobytes()] = images[0]
        else:
            self._templates = list(images[0])
        return memory

    def _templates_in(self, inputs: tuple[Array, ...]) -> list[Image]:
        model = self._network.model
        if not isinstance(model, KeepsightModel):
            return self._templates
        features = np.split(inputs[3], 1 + model.config.recent_templates, axis=1)
        return [self._encoded[part.tobytes()] for part in features]
