"""Our own tracker: the first template, recent ones that the score gates, and a temporal token."""

from dataclasses import dataclass

import numpy as np

from keepsight.arrays import Array, Floats, Image
from keepsight.configs.keepsight import KeepsightConfig
from keepsight.geometry.boxes import Box, cell_coverage
from keepsight.geometry.windows import sample_window, window_around
from keepsight.runtime.network import Network
from keepsight.trackers.base import Method, Result

Template = tuple[Array, ...]  # the target's share of each cell, then the network's memory


@dataclass
class KeepsightState:
    box: Box
    templates: list[Template]
    memory: Template
    token: Floats
    frames: int = 0


class Keepsight(Method[KeepsightState]):
    def __init__(self, config: KeepsightConfig, network: Network) -> None:
        self.config, self.network = config, network
        cells = config.search_cells
        self._window = np.outer(*[np.hanning(cells + 2)[1:-1]] * 2)

    def start(self, frame: Image, box: Box) -> KeepsightState:
        templates = [self._encode(frame, box, recent=False)]
        templates += [self._encode(frame, box, recent=True)] * self.config.recent_templates
        return KeepsightState(box, templates, _joined(templates), np.zeros((1, self.config.width), np.float32))

    def step(self, state: KeepsightState, frame: Image) -> Result:
        config = self.config
        window = window_around(state.box, config.search_factor)
        image = sample_window(frame, window, config.search_size)
        logits, edges, state.token = self.network("search", image[None], state.token, *state.memory)
        scores = 1 / (1 + np.exp(-logits[0]))
        row, column = np.unravel_index((scores * self._window).argmax(), scores.shape)
        corners = np.array([column, row] * 2) + 0.5 + edges[0, row, column] * (-1, -1, 1, 1)
        box = Box.from_xyxy(*corners / config.search_cells).placed_in(window)
        height, width = frame.shape[:2]
        centre = np.clip(box.centre, 0, (width, height))
        state.box = Box.from_centre(*centre, *np.clip(box[2:], 4, (width, height)))
        score = float(scores[row, column])
        state.frames += 1
        if score > 0.5 and state.frames % 5 == 0:
            state.templates[1:] = [*state.templates[2:], self._encode(frame, state.box, recent=True)]
            state.memory = _joined(state.templates)
        return Result(state.box, score, score > 0.2)

    def _encode(self, frame: Image, box: Box, *, recent: bool) -> Template:
        window = window_around(box, self.config.template_factor)
        image = sample_window(frame, window, self.config.template_size)
        coverage = cell_coverage(box.relative_to(window), self.config.template_cells).reshape(1, -1).astype(np.float32)
        return coverage, *self.network("template", image[None], coverage, np.full((1, 1), recent, np.float32))


def _joined(templates: list[Template]) -> Template:
    coverage, *memory = zip(*templates, strict=True)
    return np.concatenate(coverage, -1), *(np.concatenate(parts, -2) for parts in memory)
