"""The frame loop that ATOM and DiMP share."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from keepsight.arrays import Array, Floats, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.patches import Patch, PatchView, box_at, cut_patch, index_centre
from keepsight.methods.base import Result
from keepsight.methods.filters.config import STRIDE, OnlineFilterConfig
from keepsight.methods.filters.first_frame import augmented_patches, with_dropout
from keepsight.methods.filters.memory import SampleMemory
from keepsight.methods.filters.peaks import Flag, find_peak
from keepsight.methods.filters.refinement import refine
from keepsight.methods.network_method import Call, NetworkMethod
from keepsight.runtime.network import Arrays, Network

Config = TypeVar("Config", bound=OnlineFilterConfig)
OUTSIDE = 0.3  # how far a centre may leave the frame, in the target's sides
_NOTES = (
    """Crop a square around the last box's centre, of side {search_factor} * sqrt(w * h), repeating the frame's edge,
and resize it to {search_size} px. `features` gives two maps, and the features on which a 4 by 4 filter is learnt during
tracking, from a memory of {memory_size} samples. The filter's peak is the score and the rough centre. Under
{not_found_score} the target is not visible. The filter and its learning are no part of `features`.""",
    """`modulation` describes the first frame's box, in pixels of the patch. For each later frame, `overlap_maps`
combines that with the two maps, and `judge` gives the predicted overlap of candidate boxes and its gradient. The box is
the mean of the best candidates after {refinement_steps} steps of gradient ascent.""",
)


class Label(NamedTuple):
    """What the filter is taught about a frame: a bell at the centre of `box`, `spread` times as wide as usual."""

    box: Box
    spread: float = 1.0


@dataclass
class Learner:
    taps: Floats  # (channels of the memory, 16), the filter
    memory: SampleMemory
    projection: Floats | None = None  # from the network's channels to the memory's


@dataclass
class OnlineFilterState:
    box: Box
    learner: Learner
    gains: tuple[Array, ...]  # the overlap network's description of the target
    rng: Generator
    frames: int = 0
    description: Array | None = None  # for the segmenter of DWOP-EFO


class OnlineFilter(NetworkMethod[OnlineFilterState], Generic[Config]):
    export_notes = _NOTES

    def __init__(self, config: Config, network: Network) -> None:
        self.config, self.network = config, network

    def start(self, frame: Image, box: Box) -> OnlineFilterState:
        config, rng = self.config, np.random.default_rng(self.config.seed)
        view = self._nominal_view(box)
        wide = self._cut(frame, self._first_point(box), view.scale, 2 * config.search_size)
        patches, shifts = zip(*augmented_patches(wide.pixels, config, rng), strict=True)
        fine, coarse, unchanged = self.network("features", patches[0][None])
        samples = [unchanged[0], *(self.network("features", patch[None])[2][0] for patch in patches[1:])]
        samples += [with_dropout(unchanged[0], rng) for _ in range(config.dropout_samples)]
        boxes = np.tile(np.array(view.to_patch(box), np.float32), (len(samples), 1))
        boxes[: len(shifts), :2] += shifts
        gains = self.network("modulation", fine, coarse, boxes[:1])
        return OnlineFilterState(box, self._first_learner(np.stack(samples), boxes, rng), gains, rng)

    def prepare(self, state: OnlineFilterState, frame: Image) -> Call:
        patch = self._cut(frame, index_centre(state.box), self._nominal_view(state.box).scale, self.config.search_size)
        return Call("features", (patch.pixels[None],), self._view(patch, state.box))

    def finish(self, state: OnlineFilterState, frame: Image, call: Call, outputs: Arrays) -> Result:
        config, learner, size = self.config, state.learner, self.config.search_size
        view, (fine, coarse, (sample,)) = call.context, outputs
        state.frames += 1
        if learner.projection is not None:
            sample = np.tensordot(sample, learner.projection, 1)
        previous = view.to_patch(state.box)
        scores, spacing, expected = self._score_map(learner, sample, previous)
        peak = find_peak(scores, expected / spacing, np.divide(previous[2:], spacing), config)
        if peak.flag != "not_found":
            centre = view.centre + (peak.position * spacing - size / 2) * view.scale
            state.box = self.refined(state, centre, view, (fine, coarse), frame.shape)
        score = min(1.0, max(0.0, peak.score))
        result = Result(state.box, score, peak.flag != "not_found" and score >= config.visible_score)
        result, label = self._concluded(state, frame, result)
        if peak.flag in ("normal", "hard_negative"):
            rate = config.hard_negative_rate if peak.flag == "hard_negative" else config.memory_rate
            learner.memory.add(sample, np.divide(view.to_patch(label.box).centre, STRIDE), label.spread, rate)
        self._learn(learner, peak.flag, due=state.frames % config.update_interval == 0)
        return result

    def correct(self, state: OnlineFilterState, frame: Image, box: Box) -> OnlineFilterState:
        return replace(state, box=box)

    def refined(
        self,
        state: OnlineFilterState,
        centre: Floats,
        view: PatchView,
        levels: tuple[Array, Array],
        frame_shape: tuple[int, ...],
    ) -> Box:
        """The box that the overlap network finds near the filter's `centre`, or the previous one if it finds none."""
        sides, extent = np.array(state.box[2:]), np.array(frame_shape[1::-1])
        coarse = box_at(centre.clip(-OUTSIDE * sides, extent + OUTSIDE * sides), *sides)
        judge = partial(self.network, "judge", *self.network("overlap_maps", *levels, *state.gains))
        found = refine(view.to_patch(coarse), judge, self.config, state.rng)
        if found is None:
            return state.box
        # The authors set no limit, so a runaway box could shrink to nothing or overflow.
        box = view.to_frame(found)
        return Box.from_centre(*box.centre, *np.clip(box[2:], 1, 4 * extent.max()))

    def _concluded(self, state: OnlineFilterState, frame: Image, result: Result) -> tuple[Result, Label]:
        """The frame's final result, and its label."""
        return result, Label(result.box)

    def _nominal_view(self, box: Box) -> PatchView:
        scale = self.config.search_factor * math.sqrt(box.area) / self.config.search_size
        return PatchView(index_centre(box).round(), scale, self.config.search_size)

    def _cut(self, frame: Image, point: Floats, scale: float, size: int) -> Patch:
        return cut_patch(frame, point, scale * size, size, integer=self.config.patch_variant == "integer")

    def _first_memory(self, samples: Floats, boxes: Floats) -> SampleMemory:
        return SampleMemory(samples, cell_centres(boxes), self.config.memory_size, self.config.first_frame_floor)

    @abstractmethod
    def _first_point(self, box: Box) -> Floats:
        """Where the first frame's patch is cut."""

    @abstractmethod
    def _view(self, patch: Patch, box: Box) -> PatchView:
        """The coordinates of a later patch, cut around `box`."""

    @abstractmethod
    def _first_learner(self, samples: Floats, boxes: Floats, rng: Generator) -> Learner:
        """Learn from the first frame's samples (count, cells, cells, channels) and their boxes in patch pixels."""

    @abstractmethod
    def _score_map(self, learner: Learner, sample: Floats, previous: Box) -> tuple[Floats, int, Floats]:
        """The scores, the patch pixels between two of them, and the point of the patch where the target is expected."""

    @abstractmethod
    def _learn(self, learner: Learner, flag: Flag, *, due: bool) -> None:
        """Improve the filter, if this frame calls for it. A periodic update is `due` every so many frames."""


def cell_centres(boxes: Floats) -> Floats:
    """The centres (count, 2), in cells, of boxes in patch pixels."""
    return (boxes[:, :2] + boxes[:, 2:] / 2) / STRIDE
