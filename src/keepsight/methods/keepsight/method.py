"""A tracker at two speeds: registration carries the box while it can, and the network is asked when there is doubt."""

import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box, iou
from keepsight.geometry.windows import window_around
from keepsight.methods.base import Result
from keepsight.methods.keepsight.colours import target_colours
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.keepsight.notes import EXPORT_NOTES
from keepsight.methods.keepsight.recognition import Identity
from keepsight.methods.keepsight.references import FrameKeeper, Portrait, ReferenceFrame
from keepsight.methods.keepsight.search import MIN_SIDE, Candidates, Detection, Searcher
from keepsight.methods.keepsight.state import KeepsightState
from keepsight.methods.keepsight.steadying import Carrier
from keepsight.methods.keepsight.sweep import Sweep
from keepsight.methods.keepsight.templates import Template
from keepsight.methods.keepsight.tiles import Tiles
from keepsight.methods.network_method import Call, NetworkMethod
from keepsight.runtime.network import Arrays, Network

MAX_SIZE_RATIO = 1.3  # the largest ratio between a side of the user's box and of the network's that is corrected
TYPICAL_SCORE = 0.7
CLOSE_AGREEMENT = 0.7  # the IoU of registration and the network that earns registration a longer turn
WEAK_INTERVAL = 3  # frames between checks by the first template while the score is weak
RETRY_INTERVAL = 4  # frames before a candidate is tested again, after one was refused
LEAD_MARGIN = 0.1  # of a score, by which a find elsewhere must beat what is nearby to be the best guess
URGENT_FRAMES = 24  # of a loss, after which a place that shows nothing is searched only in every other frame


class Keepsight(NetworkMethod[KeepsightState]):
    export_notes = EXPORT_NOTES
    rare_graphs = ()
    float_head = True  # it is 1% of the work, and in int8 it makes boxes 4% too large

    def __init__(self, config: KeepsightConfig, network: Network) -> None:
        self.config, self.searcher, self._keeper = config, Searcher(config, network), FrameKeeper()

    @property
    def network(self) -> Network:
        return self.searcher.network

    @network.setter
    def network(self, network: Network) -> None:
        self.searcher.network = network

    def start(self, frame: Image, box: Box) -> KeepsightState:
        followed = _large_enough(box)
        first = self.searcher.template(frame, followed, recent=False)
        seen = self.searcher.search(frame, followed, [first]).best_at(followed)
        size_ratio = np.divide(followed[2:], seen.box[2:]).clip(1 / MAX_SIZE_RATIO, MAX_SIZE_RATIO)
        templates = [first] * (1 + self.config.recent_templates)
        return self._state_at(frame, box, followed.scaled(*1 / size_ratio), templates, target_colours(seen))

    def correct(self, state: KeepsightState, frame: Image, box: Box) -> KeepsightState:
        drawn = _large_enough(box.scaled(*1 / state.size_ratio))
        corrected = self._state_at(frame, box, drawn, state.templates, state.identity.first_colours)
        strayed = not state.lost and not Detection(state.box, state.score).is_at(drawn)  # as have the recent templates
        self._learn(corrected, frame, drawn, kept=[] if strayed else state.templates[2:])
        return corrected

    def _state_at(
        self, frame: Image, given: Box, drawn: Box, templates: list[Template], colours: Floats
    ) -> KeepsightState:
        """The state of a target whose box was `given`, and which the network sees as `drawn`."""
        latest = ReferenceFrame(self._keeper.kept(frame), drawn)
        return KeepsightState(
            box=drawn,
            expected=drawn,
            size_ratio=np.divide(given[2:], drawn[2:]),
            templates=templates,
            identity=Identity(colours, Portrait.of(frame, drawn, colours, self.config), latest),
            carrier=Carrier(frame, drawn, given=True),
        )

    def prepare(self, state: KeepsightState, frame: Image) -> Call | Result:
        config, carrier, motion = self.config, state.carrier, self.config.momentum * state.velocity
        centre = state.box.centre + motion
        state.carried += 1
        state.identity.latest.grow_older()
        if carrier is not None and carrier.advance(frame, motion):
            centre = np.array(carrier.box.centre)
            if state.carried < state.interval and carrier.likeness >= config.carry_likeness:
                state.unchecked += not carrier.unchanged
                state.follow(carrier.box, config.size_rate)
                return Result(state.reported(carrier.box), state.score, True)
        state.expected = Box.at(centre, state.box.w, state.box.h)
        turn = state.unseen
        if state.unseen > URGENT_FRAMES and state.score < config.hint_score and config.network_interval > 1:
            turn, resting = divmod(turn, 2)
            if resting:
                return self._conclude(state, frame, Detection(state.box, state.score), visible=False)
        wide = state.lost and turn % 2 == 0
        return self.searcher.call(frame, state.expected, state.templates, state.token, wide=wide)

    def finish(self, state: KeepsightState, frame: Image, call: Call, outputs: Arrays) -> Result:
        found = self._nearby(state, frame, self.searcher.candidates(frame, call, outputs))
        found, visible = self._judge(state, frame, found)
        return self._conclude(state, frame, found, visible=visible)

    def _conclude(self, state: KeepsightState, frame: Image, found: Detection, *, visible: bool) -> Result:
        config = self.config
        state.carried = 0
        state.unchecked += state.carrier is None or not state.carrier.unchanged
        due = config.update_interval if found.score >= config.steady_score else WEAK_INTERVAL
        if visible and state.unchecked >= min(due, config.update_interval):
            return self._accept(state, frame, self._check(state, frame, found), checked=True)
        if (state.doubted or (state.lost and not visible)) and (elsewhere := self._sweep(state, frame)):
            if not elsewhere.is_at(found.box):
                state.lost, state.carrier = True, None
                if state.doubted:  # the recent templates show the wrong thing
                    self._learn(state, frame, elsewhere.box, kept=[])
            found, visible, state.doubted = elsewhere, True, False
        return self._accept(state, frame, found) if visible else self._wait(state, frame, found)

    def _nearby(self, state: KeepsightState, frame: Image, candidates: Candidates) -> Detection:
        """The best candidate about the expected place, from further windows if the first does not show one whole."""
        config, expected = self.config, state.expected

        def weights(boxes: Floats) -> Floats:
            offsets = (boxes[:, :2] + boxes[:, 2:] / 2 - expected.centre) / window_around(expected, 1)[2:]
            prior = np.exp(-0.5 * np.square(offsets / config.motion_spread).sum(1))
            return prior * state.look_alikes.weights(boxes, expected)

        found = candidates.best(weights(candidates.boxes))
        if found.score < config.visible_score and not state.unseen:
            wider = self.searcher.search(frame, expected, state.templates, state.token, wide=True)
            if (other := wider.best(weights(wider.boxes))).score > found.score:
                candidates, found = wider, other
        if found.score >= config.follow_score and candidates.cuts(found.box) and not found.is_at(expected):
            around = Box.at(found.box.centre, expected.w, expected.h)
            found = self.searcher.search(frame, around, state.templates, state.token).best_at(found.box)
        return found

    def _judge(self, state: KeepsightState, frame: Image, found: Detection) -> tuple[Detection, bool]:
        """Whether the best candidate nearby is the target. One that proves to be something else loses its score."""
        config = self.config
        absence = 1.0 if state.lost else 0.5 if state.unseen > config.patience else 0.0
        if found.score < config.visible_score + absence * (config.resume_score - config.visible_score):
            return found, False
        jumped = found.score < config.steady_score and not (found.is_at(state.box) or found.is_at(state.expected))
        suspect = state.unseen or jumped or state.look_alikes.include(found.box, state.expected)
        if state.lost and self._is_off_colour(state, found):  # it stays a hint, since the light may have changed
            return found._replace(score=found.score / 2), False
        if suspect and not self._recognises(state, frame, found):
            return found._replace(score=0.0), False
        return found, True

    def _is_off_colour(self, state: KeepsightState, found: Detection) -> bool:
        return found.score < self.config.cut_score and not state.identity.has_colours_of(found)

    def _recognises(self, state: KeepsightState, frame: Image, found: Detection) -> bool:
        if state.unseen < state.retry_at:
            return False
        if state.identity.confirm(self.searcher, frame, found, state.unseen, crowded=state.retry_at > 0):
            return True
        state.retry_at = state.unseen + (RETRY_INTERVAL if state.lost else 0)
        return False

    def _check(self, state: KeepsightState, frame: Image, found: Detection) -> Detection:
        """Ask the user's box alone, since recent templates confirm their own mistakes. Learn what it confirms."""
        config = self.config
        # Without this zoom, a box that shrinks would hide its mistake.
        zoom = max(1.0, state.identity.vouched.box.area / found.box.area) ** 0.5
        here = self.searcher.search(frame, found.box.scaled(zoom, zoom), state.templates[:1]).best_at(found.box)
        state.doubted, state.unchecked = here.score < config.doubt_score, 0
        weight = config.check_weight * min(1.0, here.score / found.score) ** 2
        box = Box(*np.average([found.box, here.box], 0, [1 - weight, weight]).tolist())
        steady, recent = found.score >= config.steady_score, state.templates[1:]
        # A template of a remnant would fix the box to the edge of the cover.
        if not state.doubted and (steady or not state.identity.is_remnant(found.box)):
            self._learn(state, frame, box, kept=recent[1:] if steady else recent[:-1])  # a weak frame spares the oldest
        return found._replace(box=box)

    def _learn(self, state: KeepsightState, frame: Image, box: Box, kept: list[Template]) -> None:
        """Make a template of `box`, in place of all the recent ones but `kept`."""
        new = self.searcher.template(frame, box, recent=True)
        state.templates = [state.templates[0], *kept, *[new] * (self.config.recent_templates - len(kept))]

    def _sweep(self, state: KeepsightState, frame: Image) -> Detection | None:
        """The target, if the next windows elsewhere in the frame show it."""
        if state.sweep is None:
            window, (height, width, _) = window_around(state.box, self.config.narrow_factor), frame.shape
            tiles = Tiles(state.identity.vouched.thumbnail, state.box, window, width, height)
            state.sweep = Sweep(tiles, state.identity.latest.expected_in(frame))
        templates = state.templates[:1] if state.doubted else state.templates
        best = state.sweep.search(self.searcher, frame, templates, state.box)
        if state.doubted:  # the reference frame may be wrong too, so this is as blind as a find after a cut
            return best if best.score >= self.config.cut_score else None
        if best.score < self.config.recovery_score or state.unseen < state.retry_at:
            return None
        if not self._is_off_colour(state, best) and self._recognises(state, frame, best):
            return best
        state.sweep.lead = None
        return None

    def _accept(self, state: KeepsightState, frame: Image, found: Detection, *, checked: bool = False) -> Result:
        """Go on from `found`. Registration's turn doubles each time that the network confirms it."""
        config, carrier, candidates = self.config, state.carrier, found.source
        assert candidates is not None
        trusted = False
        if carrier is not None and carrier.agrees(found.box):
            close = bool(iou(found.box, carrier.box) >= CLOSE_AGREEMENT) and found.score >= config.carry_score
            trusted = carrier.unchanged or (close and not state.doubted)
        if found.score >= config.steady_score and not state.doubted:
            colours, vouched, _ = state.identity
            vouched = Portrait.of(frame, found.box, target_colours(found), config) if checked else vouched
            state.identity = Identity(colours, vouched, ReferenceFrame(self._keeper.kept(frame), found.box))
        state.interval = min(2 * state.interval, config.network_interval) if trusted else 1
        state.carrier = Carrier(frame, found.box) if carrier is None else carrier.corrected(frame, found.box)
        state.follow(state.carrier.box, config.size_rate * min(1.0, found.score / TYPICAL_SCORE))
        if found.score >= config.resume_score:
            state.look_alikes.observe(candidates, found.box)
        state.token, state.score, state.unseen, state.retry_at = candidates.token, found.score, 0, 0
        state.sweep, state.cut_away = state.sweep if state.doubted else None, False
        return Result(state.reported(state.carrier.box), found.score, True)

    def _wait(self, state: KeepsightState, frame: Image, hint: Detection) -> Result:
        """The target is not visible: keep after a weak `hint`, or else count it lost."""
        config = self.config
        state.carrier, state.interval, state.unseen = None, 1, state.unseen + 1
        state.score = hint.score
        if not state.lost:
            if hint.score >= config.follow_score:
                state.follow(hint.box, size_rate=0.0)
                return Result(state.reported(hint.box), hint.score, False)
            # A box shrinks as its target is covered.
            state.box = Box.at(state.box.centre, *state.identity.vouched.box[2:])
        state.lost, state.velocity = True, 0.8 * state.velocity
        cut_away = not state.identity.latest.is_scene_of(frame)
        if cut_away != state.cut_away:  # a new picture is searched from the start
            state.cut_away, state.sweep, state.retry_at = cut_away, None, 0
            if not cut_away:
                state.box = Box.at(state.identity.latest.box.centre, state.box.w, state.box.h)
        if hint.score >= config.hint_score:
            state.box = Box.at(hint.box.centre, state.box.w, state.box.h)
        guess = hint.box if hint.score >= config.follow_score else state.box
        if state.sweep is not None and (lead := state.sweep.lead) and lead.score > hint.score + LEAD_MARGIN:
            guess = lead.box
        return Result(state.reported(guess), hint.score, False)


def _large_enough(box: Box) -> Box:
    return Box.at(box.centre, max(box.w, MIN_SIDE), max(box.h, MIN_SIDE))
