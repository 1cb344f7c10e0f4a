"""The first template, recent ones that it vouches for, a temporal token, a motion prior, and a sweep after a loss."""

from dataclasses import dataclass, field

import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.windows import window_around
from keepsight.methods.base import Result
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.keepsight.notes import EXPORT_NOTES
from keepsight.methods.keepsight.recognition import ReferenceFrame
from keepsight.methods.keepsight.search import MIN_SIDE, Detection, Searcher, Template, joined
from keepsight.methods.keepsight.sweep import sweep_window
from keepsight.methods.network_method import Call, NetworkMethod
from keepsight.runtime.network import Arrays, Network

MAX_SIZE_RATIO = 1.3  # the largest ratio between a side of the user's box and of the network's that is corrected
TYPICAL_SCORE = 0.7
SWEEP_ZOOM = 1.5  # the network still knows a target at this fraction of its usual size


@dataclass
class KeepsightState:
    box: Box  # where the target was last followed, with its size smoothed
    size_ratio: Floats  # from the sides of the network's boxes to the user's, who may draw tighter, or under `MIN_SIDE`
    templates: list[Template]  # the first, then the recent ones
    memory: Template  # all of them, joined
    first_memory: Template  # as it was at the start, when all templates showed the user's box
    reference: ReferenceFrame
    result: Result  # of the last frame in which the target was followed
    view: Image  # the target and its surroundings in that frame
    token: Floats | None = None
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    unchecked: int = 0  # frames since the first template was asked
    unseen: int = 0  # frames since the target was visible
    lost: bool = False  # nothing is being followed
    doubted: bool = False  # the first template did not recognise what is being followed
    cut_away: bool = False  # the video shows another scene than the reference frame does
    sweeps: int = 0

    def reported(self, box: Box) -> Box:
        return box.scaled(*self.size_ratio)


class Keepsight(NetworkMethod[KeepsightState]):
    export_notes = EXPORT_NOTES

    def __init__(self, config: KeepsightConfig, network: Network) -> None:
        self.config, self.searcher = config, Searcher(config, network)
        distances = config.search_factor * np.hypot(*(self.searcher.centres - 0.5).T)
        self._prior = np.exp(-0.5 * (distances / config.motion_spread) ** 2)

    @property
    def network(self) -> Network:
        return self.searcher.network

    @network.setter
    def network(self, network: Network) -> None:
        self.searcher.network = network

    def start(self, frame: Image, box: Box) -> KeepsightState:
        followed = Box.at(box.centre, max(box.w, MIN_SIDE), max(box.h, MIN_SIDE))
        templates = self.searcher.templates(frame, followed)
        memory = joined(templates)
        seen = self.searcher.search(frame, followed, memory).best_at(followed)
        size_ratio = np.divide(followed[2:], seen.box[2:]).clip(1 / MAX_SIZE_RATIO, MAX_SIZE_RATIO)
        drawn = followed.scaled(*1 / size_ratio)  # as the network would draw it
        return KeepsightState(
            box=drawn,
            size_ratio=size_ratio * np.divide(box[2:], followed[2:]),
            templates=templates,
            memory=memory,
            first_memory=memory,
            reference=ReferenceFrame(frame.copy(), followed),
            result=Result(box, 1.0, True),
            view=self.searcher.view(frame, drawn),
        )

    def prepare(self, state: KeepsightState, frame: Image) -> Call | Result:
        config = self.config
        if np.array_equal(self.searcher.view(frame, state.box), state.view):  # a repeated frame holds no news
            return state.result
        expected = Box.at(state.box.centre + config.momentum * state.velocity, state.box.w, state.box.h)
        return Call("search", self.searcher.search_inputs(frame, expected, state.memory, state.token), expected)

    def finish(self, state: KeepsightState, frame: Image, call: Call, outputs: Arrays) -> Result:
        config, expected = self.config, call.context
        candidates = self.searcher.candidates(frame, expected, outputs)
        found, visible = self._judge(state, frame, candidates.best(self._prior))
        state.unchecked += 1
        if visible and (state.unchecked >= config.update_interval or found.score < config.steady_score):
            found = self._check(state, frame, found)
        elif (not visible or state.doubted) and (elsewhere := self._sweep(state, frame, expected)):
            if not elsewhere.is_at(found.box):
                state.lost = True
                if state.doubted:  # the recent templates show the wrong thing
                    self._learn(state, frame, elsewhere.box, kept=[])
            found, visible, state.doubted = elsewhere, True, False
        state.unseen = 0 if visible else state.unseen + 1
        if not visible and (state.lost or found.score < config.follow_score):
            return self._wait(state, frame, found)

        self._follow(state, found.box, trust=min(1.0, found.score / TYPICAL_SCORE) if visible else 0.0)
        state.view = self.searcher.view(frame, state.box)
        state.result = Result(state.reported(found.box), found.score, visible)
        if visible:
            state.token = candidates.token
            state.sweeps = state.sweeps if state.doubted else 0
        return state.result

    def correct(self, state: KeepsightState, frame: Image, box: Box) -> KeepsightState:
        drawn = box.scaled(*1 / state.size_ratio)
        state.box = Box.at(box.centre, max(drawn.w, MIN_SIDE), max(drawn.h, MIN_SIDE))
        state.reference, state.view = ReferenceFrame(frame.copy(), state.box), self.searcher.view(frame, state.box)
        state.result, state.velocity = Result(box, 1.0, True), np.zeros(2)
        state.unseen = state.sweeps = 0
        state.lost = state.doubted = state.cut_away = False
        return state

    def _judge(self, state: KeepsightState, frame: Image, found: Detection) -> tuple[Detection, bool]:
        """Whether the best candidate nearby is the target. One that proves to be something else loses its score."""
        config = self.config
        if found.score < (config.resume_score if state.unseen > config.patience else config.visible_score):
            return found, False
        suspect = state.unseen or (found.score < config.steady_score and not found.is_at(state.box))
        if suspect and not state.reference.confirms(self.searcher, frame, found, state.unseen):
            return found._replace(score=0.0), False
        return found, True

    def _check(self, state: KeepsightState, frame: Image, found: Detection) -> Detection:
        """Ask the user's box alone, since recent templates confirm their own mistakes. Learn what it confirms."""
        config = self.config
        zoom = max(1.0, state.reference.box.area / found.box.area) ** 0.5  # or a box that shrinks hides its mistake
        here = self.searcher.search(frame, found.box.scaled(zoom, zoom), state.first_memory).best_at(found.box)
        state.doubted, state.unchecked = here.score < config.doubt_score, 0
        weight = config.check_weight * min(1.0, here.score / found.score) ** 2
        box = Box(*np.average([found.box, here.box], 0, [1 - weight, weight]).tolist())
        if not state.doubted:
            steady, recent = found.score >= config.steady_score, state.templates[1:]
            self._learn(state, frame, box, kept=recent[1:] if steady else recent[:-1])  # a weak frame spares the oldest
            if steady:
                state.reference = ReferenceFrame(frame.copy(), box)
        return Detection(box, found.score)

    def _learn(self, state: KeepsightState, frame: Image, box: Box, kept: list[Template]) -> None:
        """Make a template of `box`, in place of all the recent ones but `kept`."""
        new = self.searcher.template(frame, box, recent=True)
        state.templates[1:] = [*kept, *[new] * (self.config.recent_templates - len(kept))]
        state.memory = joined(state.templates)

    def _sweep(self, state: KeepsightState, frame: Image, expected: Box) -> Detection | None:
        """Try the next windows: a wider one where the target is expected, then the whole frame, nearest first."""
        config, wider = self.config, expected.scaled(SWEEP_ZOOM, SWEEP_ZOOM)
        memory, detections = state.first_memory if state.doubted else state.memory, []
        window, (height, width, _) = window_around(wider, config.search_factor), frame.shape
        for _ in range(config.sweeps if state.lost else 1):
            place = wider
            if state.sweeps:
                place = Box.at(sweep_window(window, state.sweeps - 1, width, height).centre, wider.w, wider.h)
            state.sweeps += 1
            detections.append(self.searcher.search(frame, place, memory).best())
        best = max(detections, key=lambda detection: detection.score)
        if best.score < config.recovery_score:
            return None
        # In doubt, the reference frame may show the wrong thing too.
        return best if state.doubted or state.reference.confirms(self.searcher, frame, best, state.unseen) else None

    def _wait(self, state: KeepsightState, frame: Image, hint: Detection) -> Result:
        state.lost, state.velocity = True, 0.8 * state.velocity
        cut_away = not state.reference.is_scene_of(frame)
        if cut_away != state.cut_away:  # a new picture is searched from the start
            state.cut_away, state.sweeps = cut_away, 0
        if hint.score >= self.config.hint_score and not cut_away:
            state.box = Box.at(hint.box.centre, state.box.w, state.box.h)
        guess = hint.box if hint.score >= self.config.follow_score else state.box
        return Result(state.reported(guess), hint.score, False)

    def _follow(self, state: KeepsightState, box: Box, trust: float) -> None:
        motion = np.subtract(box.centre, state.box.centre)
        state.velocity = np.zeros(2) if state.lost else 0.5 * (state.velocity + motion)
        growth = np.divide(box[2:], state.box[2:]) ** (self.config.size_rate * trust)
        state.box, state.lost = Box.from_centre(*box.centre, *(growth * state.box[2:])), False
