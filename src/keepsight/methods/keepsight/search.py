"""The network in the frame's terms: a box gives a template, and a window gives scored boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box, cell_coverage, iou
from keepsight.geometry.windows import sample_window, window_around
from keepsight.methods.decoding import sigmoid
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.keepsight.templates import Template, joined
from keepsight.methods.network_method import Call
from keepsight.runtime.network import Arrays, Network

MIN_SIDE = 6.0  # px; a smaller target is followed together with its surroundings
SAME_OBJECT = 0.3  # IoU


class Detection(NamedTuple):
    box: Box
    score: float
    source: "Candidates | None" = None  # the search that gave it

    def is_at(self, box: Box) -> bool:
        return bool(iou(self.box, box) >= SAME_OBJECT)


class Candidates(NamedTuple):
    """What one search of a window gives: for each cell a box (cells, 4) in the frame's pixels, and its score."""

    boxes: Floats
    scores: Floats
    token: Floats
    window: Box
    image: Image  # the window's content
    mask: Floats  # logits of the target in it, on a coarser grid

    def best(self, weights: Floats | float = 1.0) -> Detection:
        """Cells that agree with the winner vote on its box, which is steadier than the winner alone."""
        agree = iou(self.boxes, self.boxes[(self.scores * weights).argmax()]) > 0.6
        votes = self.scores[agree] ** 2 + 1e-12
        box = Box(*(votes @ self.boxes[agree] / votes.sum()).tolist())
        return Detection(box, float(self.scores[agree].max()), self)

    def best_at(self, box: Box) -> Detection:
        return self.best(iou(self.boxes, box))

    def cuts(self, box: Box) -> bool:
        """Whether the box reaches the window's edge, so that a part of the target may be outside."""
        left, top, right, bottom = box.relative_to(self.window).xyxy
        return min(left, top, 1 - right, 1 - bottom) < 0.02


class Searcher:
    def __init__(self, config: KeepsightConfig, network: Network) -> None:
        self.config, self.network = config, network
        axis = (np.arange(config.search_cells) + 0.5) / config.search_cells
        self._centres = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)  # of the cells, in fractions of a window

    def search(
        self,
        frame: Image,
        around: Box,
        templates: Sequence[Template],
        token: Floats | None = None,
        *,
        wide: bool = False,
    ) -> Candidates:
        """Search the window that suits a target at `around`."""
        call = self.call(frame, around, templates, token, wide=wide)
        return self.candidates(frame, call, self.network(call.graph, *call.inputs))

    def call(
        self, frame: Image, around: Box, templates: Sequence[Template], token: Floats | None, *, wide: bool = False
    ) -> Call:
        """A single template stands in for the recent ones too."""
        config = self.config
        window = window_around(around, config.wide_factor if wide else config.narrow_factor)
        image = sample_window(frame, window, config.search_size)[None]
        token = np.zeros((1, config.width), np.float32) if token is None else token
        memory = joined(*(templates if len(templates) > 1 else [templates[0]] * (1 + config.recent_templates)))
        return Call("search", (image, token, *memory), window)

    def candidates(self, frame: Image, call: Call, outputs: Arrays) -> Candidates:
        window, (logits, edges, carried, mask) = call.context, outputs
        reach = edges.reshape(-1, 4) / self.config.search_cells
        centres = window[:2] + (self._centres + (reach[:, 2:] - reach[:, :2]) / 2) * window[2:]
        limits = frame.shape[1], frame.shape[0]
        sizes = np.maximum(np.minimum((reach[:, :2] + reach[:, 2:]) * window[2:], limits), MIN_SIDE)
        boxes = np.hstack([centres.clip(0, limits) - sizes / 2, sizes])
        return Candidates(boxes, sigmoid(logits.ravel()), carried, window, call.inputs[0][0], mask[0])

    def template(self, frame: Image, box: Box, *, recent: bool) -> Template:
        window = window_around(box, self.config.template_factor)
        coverage = cell_coverage(box.relative_to(window), self.config.template_cells).reshape(1, -1).astype(np.float32)
        image = sample_window(frame, window, self.config.template_size)[None]
        return Template.pack(coverage, self.network("template", image, coverage, np.full((1, 1), recent, np.float32)))
