"""Watching a network while its tracker runs."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from keepsight.arrays import Array, Floats, Image
from keepsight.nn.layers.attention import Attend
from keepsight.nn.layers.dpe import DomainAttention, DynamicPosition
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
    # For each call of DPE, MDAE or the decoder's SDA: the length of what it adds to each token, over the token's own.
    effects: list[tuple[str, Floats]] = field(default_factory=list)  # (images, cells)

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

    def __call__(self, graph: str, *inputs: Array) -> tuple[Array, ...]:
        if graph == "template":
            memory = self._network(graph, *inputs)
            self.note_templates(inputs[0], memory)
            return memory
        look = Look(inputs[0][0], self.templates_in(inputs))  # also unwatched, for recorders that cache templates
        if self.looks is None:
            return self._network(graph, *inputs)

        def note(module: nn.Module, arguments: Any, result: Any) -> None:
            if isinstance(module, Attend):
                queries, keys, _values, *bias = arguments
                look.attention[module] = module.weights(queries, keys, *bias)[0].cpu().numpy()
            elif isinstance(module, DynamicPosition | DomainAttention):
                (tokens,) = arguments
                look.effects.append((module.title, ((result - tokens).norm(dim=2) / tokens.norm(dim=2)).cpu().numpy()))
            elif isinstance(module, Eliminate):
                look.survivors.append(result[1][0].cpu().numpy())

        with ExitStack() as hooks:
            for module in self._network.model.modules():
                hooks.enter_context(module.register_forward_hook(note))
            outputs = self._network(graph, *inputs)
        look.outputs = tuple(output[0] for output in outputs)
        self.looks.append(look)
        return outputs

    def search_again(self, method: Any, state: Any, frame: Image) -> None:
        """Search a frame that the method answered without its network. Most methods never do."""

    def locate(self, method: Any, look: Look) -> tuple[Floats, tuple[float, float]]:
        """The score map, and the target's x and y in fractions of the search image."""
        detection = method.decode(*look.outputs)
        return detection.score_map, detection.box.centre

    def note_templates(self, images: Array, memory: tuple[Array, ...]) -> None:
        self._templates = list(images[0])

    def templates_in(self, inputs: tuple[Array, ...]) -> list[Image]:
        """The images of the templates that a search with these inputs uses."""
        return self._templates
