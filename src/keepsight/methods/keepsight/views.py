"""What `keepsight explain` draws of the default tracker's attention."""

from typing import Any

import numpy as np
from cachetools import LRUCache

from keepsight.arrays import Array, Floats, Image
from keepsight.explain.recording import Look, Recorder
from keepsight.explain.views import (
    Point,
    Views,
    token_views,
)
from keepsight.methods.decoding import sigmoid
from keepsight.runtime.pytorch import TorchNetwork


def keepsight_views(model: Any, look: Look, target: Point) -> Views:
    return token_views(model.backbone.blocks[model.config.solo_depth :], model.config, look, target)


class KeepsightRecorder(Recorder):
    """This tracker encodes one template at a time, and joins them as it needs."""

    def __init__(self, network: TorchNetwork) -> None:
        super().__init__(network)
        self._config: Any = network.model.config
        self._encoded: LRUCache[bytes, Image] = LRUCache(64)  # by their features

    def search_again(self, method: Any, state: Any, frame: Image) -> None:
        method.searcher.search(frame, state.box, state.templates, state.token)

    def locate(self, method: Any, look: Look) -> tuple[Floats, Point]:
        scores = sigmoid(look.outputs[0])
        row, column = (np.array(np.unravel_index(scores.argmax(), scores.shape)) + 0.5) / len(scores)
        return scores, (column, row)

    def note_templates(self, images: Array, memory: tuple[Array, ...]) -> None:
        self._encoded[memory[0].tobytes()] = images[0]

    def templates_in(self, inputs: tuple[Array, ...]) -> list[Image]:
        features = np.split(inputs[3], 1 + self._config.recent_templates, axis=1)
        return [self._encoded[part.tobytes()] for part in features]
