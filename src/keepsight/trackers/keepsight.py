"""Our own tracker: the first template, recent ones that the score gates, a temporal token and a motion prior."""

from dataclasses import dataclass, field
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
SAME_OBJECT = 0.3  # IoU
MAX_MANNER = 1.3  # the largest ratio between a side of the user's box and of the network's that is corrected
SWEEP_ZOOM = 1.5  # the network still knows a target at this fraction of its usual size

Template = tuple[Array, ...]  # the target's share of each cell, then the network's memory


class Detection(NamedTuple):
    box: Box
    score: float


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


@dataclass
class KeepsightState:
    box: Box  # where the target was last seen, with its size smoothed
    shrink: Floats  # from the sides of the network's boxes to the user's, who may draw tighter, or under `MIN_SIDE`
    templates: list[Template]  # the first, then the recent ones
    memory: Template  # all of them, joined
    first_memory: Template  # as it was at the start, when all templates showed the user's box
    token: Floats
    result: Result  # of the last frame that showed the target
    view: Image  # the target and its surroundings in that frame
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    inner: Floats = None
    frames: int = 0
    checked_at: int = 0
    lost: bool = False
    doubted: bool = False  # the first template did not recognise what is being followed
    sweeps: int = 0


class Keepsight(Method[KeepsightState]):
    """A frame costs one look or, while the target is lost or a template is due, two."""

    def __init__(self, config: KeepsightConfig, network: Network) -> None:
        self.config, self.network = config, network
        axis = (np.arange(config.search_cells) + 0.5) / config.search_cells
        self._centres = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
        distances = config.search_factor * np.hypot(*(self._centres - 0.5).T)
        self._prior = np.exp(-0.5 * (distances / config.motion_spread) ** 2)
        self._no_token = np.zeros((1, config.width), np.float32)

    def start(self, frame: Image, box: Box) -> KeepsightState:
        config = self.config
        followed = Box.at(box.centre, max(box.w, MIN_SIDE), max(box.h, MIN_SIDE))
        templates = [self._encode(frame, followed, recent=False)]
        templates += [self._encode(frame, followed, recent=True)] * config.recent_templates
        memory = _joined(templates)
        seen = self._look(frame, window_around(followed, config.search_factor), memory, self._no_token)
        manner = np.divide(followed[2:], seen.best_at(followed).box[2:]).clip(1 / MAX_MANNER, MAX_MANNER)
        shrink = np.divide(box[2:], followed[2:]) * manner**config.calibration
        result, view = Result(box, 1.0, True), self._view(frame, followed)
        return KeepsightState(followed, shrink, templates, memory, memory, self._no_token, result, view, inner=manner**config.inner)

    def step(self, state: KeepsightState, frame: Image) -> Result:
        config = self.config
        if np.array_equal(self._view(frame, state.box), state.view):  # a repeated frame holds no news
            return state.result
        expected = Box.at(state.box.centre + config.momentum * state.velocity, state.box.w, state.box.h)
        candidates = self._look(frame, window_around(expected, config.search_factor), state.memory, state.token)
        found = candidates.best(self._prior)
        state.frames += 1
        interval = config.update_interval if found.score >= config.steady_score else config.hurried_interval
        if found.score >= config.visible_score and state.frames - state.checked_at >= interval:
            found = self._check(state, frame, found)
        elif found.score < config.visible_score or state.doubted:
            elsewhere = self._sweep(state, frame, expected)
            if elsewhere.score >= config.recovery_score:
                if iou(elsewhere.box, found.box) < SAME_OBJECT:
                    state.lost = True
                    self._learn(state, frame, elsewhere.box, config.recent_templates)
                found, state.doubted = elsewhere, False
        if found.score < (config.resume_score if state.lost else config.follow_score):
            state.lost, state.velocity = True, 0.8 * state.velocity
            if found.score >= config.hint_score:
                state.box = Box.at(found.box.centre, state.box.w, state.box.h)
            return Result(state.box.scaled(*state.shrink), found.score, False)

        self._follow(state, found)
        state.view = self._view(frame, state.box)
        state.result = Result(found.box.scaled(*state.shrink), found.score, found.score >= config.visible_score)
        if state.result.visible:
            state.token = candidates.token
        return state.result

    def _check(self, state: KeepsightState, frame: Image, found: Detection) -> Detection:
        """Ask the user's box alone, since recent templates confirm their own mistakes. Learn what it confirms."""
        config = self.config
        window = window_around(found.box, config.search_factor)
        here = self._look(frame, window, state.first_memory, self._no_token).best_at(found.box)
        state.doubted, state.checked_at = here.score < config.doubt_score, state.frames
        weight = config.check_weight * min(1.0, here.score / found.score) ** 2
        box = Box(*np.average([found.box, here.box], 0, [1 - weight, weight]).tolist())
        if not state.doubted:
            self._learn(state, frame, box, 1)
        return Detection(box, found.score)

    def _learn(self, state: KeepsightState, frame: Image, box: Box, count: int) -> None:
        """Replace the oldest `count` of the recent templates."""
        new = self._encode(frame, box.scaled(*state.inner), recent=True)
        state.templates[1:] = [*state.templates[1 + count :], *[new] * count]
        state.memory = _joined(state.templates)

    def _sweep(self, state: KeepsightState, frame: Image, expected: Box) -> Detection:
        window = window_around(expected, SWEEP_ZOOM * self.config.search_factor)
        if state.sweeps:
            window = sweep_window(window, state.sweeps - 1, frame.shape[1], frame.shape[0])
        state.sweeps += 1
        return self._look(frame, window, state.first_memory if state.doubted else state.memory, self._no_token).best()

    def _follow(self, state: KeepsightState, found: Detection) -> None:
        motion = np.subtract(found.box.centre, state.box.centre)
        state.velocity = np.zeros(2) if state.lost else 0.5 * (state.velocity + motion)
        growth = np.divide(found.box[2:], state.box[2:]) ** (self.config.size_rate * min(1.0, found.score / 0.7))
        state.box, state.lost = Box.from_centre(*found.box.centre, *(growth * state.box[2:])), False
        if not state.doubted and found.score >= self.config.visible_score:
            state.sweeps = 0

    def _look(self, frame: Image, window: Box, memory: Template, token: Floats) -> Candidates:
        image = sample_window(frame, window, self.config.search_size)
        logits, edges, token, *_ = self.network("search", image[None], token, *memory)
        reach = edges.reshape(-1, 4) / self.config.search_cells
        centres = window[:2] + (self._centres + (reach[:, 2:] - reach[:, :2]) / 2) * window[2:]
        limits = frame.shape[1], frame.shape[0]
        sizes = np.maximum(np.minimum((reach[:, :2] + reach[:, 2:]) * window[2:], limits), MIN_SIDE)
        boxes = np.hstack([centres.clip(0, limits) - sizes / 2, sizes])
        return Candidates(boxes, 1 / (1 + np.exp(-logits.ravel().astype(np.float64))), token)

    def _view(self, frame: Image, box: Box) -> Image:
        return sample_window(frame, window_around(box, self.config.template_factor), self.config.template_size)

    def _encode(self, frame: Image, box: Box, *, recent: bool) -> Template:
        window = window_around(box, self.config.template_factor)
        image = self._view(frame, box)
        coverage = cell_coverage(box.relative_to(window), self.config.template_cells).reshape(1, -1).astype(np.float32)
        return coverage, *self.network("template", image[None], coverage, np.full((1, 1), recent, np.float32))


def _joined(templates: list[Template]) -> Template:
    coverage, *memory = zip(*templates, strict=True)
    return np.concatenate(coverage, -1), *(np.concatenate(parts, -2) for parts in memory)
