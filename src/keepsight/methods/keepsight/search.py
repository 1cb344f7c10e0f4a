"""The network in the frame's terms: a box gives templates, and a window gives scored boxes."""

from typing import NamedTuple

import numpy as np

from keepsight.arrays import Array, Floats, Image
from keepsight.geometry.boxes import Box, cell_coverage, iou
from keepsight.geometry.windows import sample_window, window_around
from keepsight.methods.decoding import sigmoid
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.runtime.network import Arrays, Network

MIN_SIDE = 6.0  # px; a smaller target is followed together with its surroundings
SAME_OBJECT = 0.3  # IoU

Template = tuple[Array, ...]  # the target's share of each cell, then the network's memory


class Detection(NamedTuple):
    box: Box
    score: float

    def is_at(self, box: Box) -> bool:
        return bool(iou(self.box, box) >= SAME_OBJECT)


class Candidates(NamedTuple):
    """What one look at a window gives: for each cell a box (cells, 4) in the frame's pixels, and its score."""

    boxes: Floats
    scores: Floats
    token: Floats

    def best(self, weights: Floats | float = 1.0) -> Detection:
        """Cells that agree with the winner vote on its box, which is steadier than the winner alone."""
        agree = iou(self.boxes, self.boxes[(self.scores * weights).argmax()]) > 0.6
        box = Box(*np.average(self.boxes[agree], 0, self.scores[agree] ** 2).tolist())
        return Detection(box, float(self.scores[agree].max()))

    def best_at(self, box: Box) -> Detection:
        return self.best(iou(self.boxes, box))


class Searcher:
    def __init__(self, config: KeepsightConfig, network: Network) -> None:
        self.config, self.network = config, network
        axis = (np.arange(config.search_cells) + 0.5) / config.search_cells
        self.centres = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)  # of the cells, in fractions of a window

    def search(self, frame: Image, around: Box, memory: Template, token: Floats | None = None) -> Candidates:
        """Search the window that suits a target at `around`."""
        return self.candidates(frame, around, self.network("search", *self.search_inputs(frame, around, memory, token)))

    def search_inputs(self, frame: Image, around: Box, memory: Template, token: Floats | None) -> Arrays:
        image = sample_window(frame, window_around(around, self.config.search_factor), self.config.search_size)
        return image[None], np.zeros((1, self.config.width), np.float32) if token is None else token, *memory

    def candidates(self, frame: Image, around: Box, outputs: Arrays) -> Candidates:
        window, (logits, edges, carried, _mask) = window_around(around, self.config.search_factor), outputs
        reach = edges.reshape(-1, 4) / self.config.search_cells
        centres = window[:2] + (self.centres + (reach[:, 2:] - reach[:, :2]) / 2) * window[2:]
        limits = frame.shape[1], frame.shape[0]
        sizes = np.maximum(np.minimum((reach[:, :2] + reach[:, 2:]) * window[2:], limits), MIN_SIDE)
        boxes = np.hstack([centres.clip(0, limits) - sizes / 2, sizes])
        return Candidates(boxes, sigmoid(logits.ravel()), carried)

    def view(self, frame: Image, box: Box) -> Image:
        return sample_window(frame, window_around(box, self.config.template_factor), self.config.template_size)

    def template(self, frame: Image, box: Box, *, recent: bool) -> Template:
        relative = box.relative_to(window_around(box, self.config.template_factor))
        coverage = cell_coverage(relative, self.config.template_cells).reshape(1, -1).astype(np.float32)
        image = self.view(frame, box)[None]
        return coverage, *self.network("template", image, coverage, np.full((1, 1), recent, np.float32))

    def templates(self, frame: Image, box: Box) -> list[Template]:
        """A first template and all the recent ones, from one box."""
        recent = self.template(frame, box, recent=True)
        return [self.template(frame, box, recent=False), *[recent] * self.config.recent_templates]


def joined(templates: list[Template]) -> Template:
    coverage, *memory = zip(*templates, strict=True)
    return np.concatenate(coverage, -1), *(np.concatenate(parts, -2) for parts in memory)
