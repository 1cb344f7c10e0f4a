"""Our own tracker: the first template, recent ones that the score gates, a temporal token and a motion prior."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keepsight.arrays import Array, Floats, Image
from keepsight.configs.keepsight import KeepsightConfig
from keepsight.geometry.boxes import Box, cell_coverage, iou
from keepsight.geometry.windows import sample_window, window_around
from keepsight.runtime.network import Network
from keepsight.trackers.base import Method, Result
from keepsight.trackers.sweep import sweep_window

MIN_SIDE = 6.0  # px; a smaller target is followed together with its surroundings
SWEEP_ZOOM = 1.5  # the network still knows a target at this fraction of its usual size

Template = tuple[Array, ...]  # the target's share of each cell, then the network's memory


class Detection(NamedTuple):
    box: Box
    score: float
    token: Floats


@dataclass
class KeepsightState:
    box: Box  # where the target was last seen, with its size smoothed
    shrink: tuple[float, float]  # from the followed box to the user's, which may be under `MIN_SIDE`
    templates: list[Template]
    memory: Template  # all templates, joined
    token: Floats
    velocity: Floats
    result: Result  # of the last frame that showed the target
    view: Image  # the target and its surroundings in that frame
    frames_since_update: int = 0
    frames_lost: int = 0


class Keepsight(Method[KeepsightState]):
    def __init__(self, config: KeepsightConfig, network: Network) -> None:
        self.config, self.network = config, network
        axis = (np.arange(config.search_cells) + 0.5) / config.search_cells
        self._centres = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
        distances = config.search_factor * np.hypot(*(self._centres - 0.5).T)
        self._prior = np.exp(-0.5 * (distances / config.motion_spread) ** 2)

    def start(self, frame: Image, box: Box) -> KeepsightState:
        followed = Box.from_centre(*box.centre, max(box.w, MIN_SIDE), max(box.h, MIN_SIDE))
        templates = [self._encode(frame, followed, recent=False)]
        templates += [self._encode(frame, followed, recent=True)] * self.config.recent_templates
        token = np.zeros((1, self.config.width), np.float32)
        shrink = box.w / followed.w, box.h / followed.h
        result, view = Result(box, 1.0, True), self._view(frame, followed)
        return KeepsightState(followed, shrink, templates, _joined(templates), token, np.zeros(2), result, view)

    def step(self, state: KeepsightState, frame: Image) -> Result:
        config = self.config
        if np.array_equal(self._view(frame, state.box), state.view):  # a repeated frame holds no news
            return state.result
        expected = Box.from_centre(*(state.box.centre + config.momentum * state.velocity), state.box.w, state.box.h)
        window = window_around(expected, config.search_factor)
        found = self._look(state, frame, window, self._prior)
        if found.score < config.visible_score:
            wider = window.scaled(SWEEP_ZOOM, SWEEP_ZOOM)
            if state.frames_lost:
                wider = sweep_window(wider, state.frames_lost - 1, frame.shape[1], frame.shape[0])
            elsewhere = self._look(state, frame, wider, 1.0)
            if elsewhere.score >= config.recovery_score:
                found = elsewhere
        if found.score < config.visible_score:
            state.frames_lost += 1
            state.velocity = state.velocity * 0.8
            return Result(state.box.scaled(*state.shrink), found.score, False)
        self._follow(state, frame, found)
        state.result, state.view = Result(found.box.scaled(*state.shrink), found.score, True), self._view(frame, state.box)
        return state.result

    def _view(self, frame: Image, box: Box) -> Image:
        return sample_window(frame, window_around(box, self.config.template_factor), self.config.template_size)

    def _look(self, state: KeepsightState, frame: Image, window: Box, prior: Floats | float) -> Detection:
        image = sample_window(frame, window, self.config.search_size)
        logits, edges, token, *_ = self.network("search", image[None], state.token, *state.memory)
        scores = 1 / (1 + np.exp(-logits.ravel().astype(np.float64)))
        reach = edges.reshape(-1, 4) / self.config.search_cells
        boxes = np.hstack([self._centres - reach[:, :2], np.maximum(reach[:, :2] + reach[:, 2:], 1e-3)])
        # Cells that agree on a box vote together, which is steadier than the best cell alone.
        agree = iou(boxes, boxes[(scores * prior).argmax()]) > 0.6
        box = Box(*np.average(boxes[agree], 0, scores[agree] ** 2).tolist()).placed_in(window)
        limits = frame.shape[1], frame.shape[0]
        centre, size = np.clip(box.centre, 0, limits), np.maximum(np.minimum(box[2:], limits), MIN_SIDE)
        return Detection(Box.from_centre(*centre, *size), float(scores[agree].max()), token)

    def _follow(self, state: KeepsightState, frame: Image, found: Detection) -> None:
        config = self.config
        motion = np.subtract(found.box.centre, state.box.centre)
        state.velocity = np.zeros(2) if state.frames_lost else 0.5 * (state.velocity + motion)
        growth = np.divide(found.box[2:], state.box[2:]) ** (config.size_rate * min(1.0, found.score / 0.7))
        state.box = Box.from_centre(*found.box.centre, *(growth * state.box[2:]))
        state.token, state.frames_lost = found.token, 0
        state.frames_since_update += 1
        if found.score >= config.update_score and state.frames_since_update >= config.update_interval:
            state.templates[1:] = [*state.templates[2:], self._encode(frame, found.box, recent=True)]
            state.memory, state.frames_since_update = _joined(state.templates), 0

    def _encode(self, frame: Image, box: Box, *, recent: bool) -> Template:
        window = window_around(box, self.config.template_factor)
        image = self._view(frame, box)
        coverage = cell_coverage(box.relative_to(window), self.config.template_cells).reshape(1, -1).astype(np.float32)
        return coverage, *self.network("template", image[None], coverage, np.full((1, 1), recent, np.float32))


def _joined(templates: list[Template]) -> Template:
    coverage, *memory = zip(*templates, strict=True)
    return np.concatenate(coverage, -1), *(np.concatenate(parts, -2) for parts in memory)
