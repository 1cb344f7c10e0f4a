"""ToMP: DiMP's patches and choice of a peak, with a memory of the first frame and one well-scored later one."""

import math
from collections import deque
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from keepsight.arrays import Array, Floats, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.crops import MIN_SIDE
from keepsight.geometry.patches import PatchView, box_at, cut_patch, index_centre
from keepsight.methods.base import Result
from keepsight.methods.filters.config import STRIDE
from keepsight.methods.filters.peaks import find_peak
from keepsight.methods.network_method import Call, NetworkMethod
from keepsight.methods.tomp.config import TompConfig
from keepsight.runtime.network import Arrays, Network

REMEMBERED_SCALES = 60
AVERAGED_SCALES = (2, 30)  # at least and at most
_NOTES = (
    """Crop a square around the last box's centre, of side {search_factor} * sqrt(w * h), moved to lie within the frame,
and resize it to {search_size} px. `sample` writes a box, in pixels of the patch, into that patch's `features`. `first`
is the first frame's sample; its features do not depend on the sample that `search_first` is given. A frame that scores
above {update_score} gives `later`, and from then on `search_both` takes the place of `search_first`.""",
    """The peak of `scores` is the target's cell; under {not_found_score} the target is not visible. There,
exp(`log_distances`) holds the distances from the cell's centre to the box's left, top, right and bottom, in fractions
of the patch.""",
)


@dataclass
class TompState:
    box: Box
    scale: float  # frame pixels for each pixel of the next patch
    samples: tuple[Array, ...]  # the first frame's, and perhaps a later one
    scales: deque[float] = field(default_factory=partial(deque, maxlen=REMEMBERED_SCALES))  # of the boxes found
    misses: int = 0  # in the whole video, as in the authors' code


class Tomp(NetworkMethod[TompState]):
    export_notes = _NOTES

    def __init__(self, config: TompConfig, network: Network) -> None:
        self.config, self.network = config, network
        self._cut = partial(cut_patch, integer=config.patch_variant == "integer")

    def start(self, frame: Image, box: Box) -> TompState:
        config, size = self.config, self.config.search_size
        view = PatchView(index_centre(box).round(), self._scale_for(box), size)
        middle = slice(size // 2, size // 2 + size)
        patch = self._cut(frame, view.centre, 2 * size * view.scale, 2 * size).pixels[None, middle, middle]
        no_sample = np.zeros((1, config.cells**2, config.width), np.float32)
        *_, features = self.network("search_first", np.ascontiguousarray(patch), no_sample)
        return TompState(box, view.scale, self._sample(features, view.to_patch(box)))

    def prepare(self, state: TompState, frame: Image) -> Call:
        size = self.config.search_size
        patch = self._cut(frame, index_centre(state.box), size * state.scale, size, inside=True)
        graph = "search_both" if state.samples[1:] else "search_first"
        return Call(graph, (patch.pixels[None], *state.samples), patch)

    def finish(self, state: TompState, frame: Image, call: Call, outputs: Arrays) -> Result:
        (scores,), (log_distances,), features = outputs
        config, view = self.config, PatchView.of(call.context)
        previous = view.to_patch(state.box)
        peak = find_peak(scores, np.divide(previous.centre, STRIDE) - 0.5, np.divide(previous[2:], STRIDE), config)
        if peak.flag == "not_found":
            _widen(state)
        else:
            column, row = peak.position.astype(int)
            point = call.context.low + (peak.position + 0.5) * STRIDE * view.scale
            reach = np.exp(log_distances[:, row, column].astype(np.float64)) * config.search_size * view.scale
            state.box = _clipped(point - reach[:2], point + reach[2:], np.array(frame.shape[1::-1]))
            state.scale = self._scale_for(state.box)
            state.scales.append(state.scale)
            if peak.flag != "uncertain" and peak.score > config.update_score:
                state.samples = state.samples[:1] + self._sample(features, view.to_patch(state.box))
        return Result(state.box, min(1.0, max(0.0, peak.score)), peak.flag != "not_found")

    def correct(self, state: TompState, frame: Image, box: Box) -> TompState:
        return replace(state, box=box, scale=self._scale_for(box), scales=deque(maxlen=REMEMBERED_SCALES))

    def _scale_for(self, box: Box) -> float:
        return self.config.search_factor * math.sqrt(box.area) / self.config.search_size

    def _sample(self, features: Array, box: Box) -> Arrays:
        return self.network("sample", features, np.array([box], np.float32))


def _widen(state: TompState) -> None:
    """A target often shrinks as it is covered, so the search goes back to the larger scales before."""
    if state.scales:
        state.misses += 1
        larger = [scale for scale in state.scales if scale >= state.scales[-1]]
        state.scale = float(np.mean(larger[-np.clip(state.misses, *AVERAGED_SCALES) :]))


def _clipped(low: Floats, high: Floats, extent: Array) -> Box:
    low = np.maximum(0, np.minimum(low, extent - MIN_SIDE))
    high = np.maximum(low + MIN_SIDE, np.minimum(high, extent))
    return box_at((low + high) / 2, *(high - low))
