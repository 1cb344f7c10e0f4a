"""DiMP (Bhat et al., ICCV 2019)."""

import numpy as np
from numpy.random import Generator

from keepsight.arrays import Floats
from keepsight.geometry.boxes import Box
from keepsight.geometry.patches import Patch, PatchView, index_centre
from keepsight.methods.dimp.config import DimpConfig
from keepsight.methods.filters.config import FILTER_SIDE, STRIDE
from keepsight.methods.filters.correlation import correlate
from keepsight.methods.filters.method import Learner, OnlineFilter
from keepsight.methods.filters.peaks import Flag


class Dimp(OnlineFilter[DimpConfig]):
    def _first_point(self, box: Box) -> Floats:
        return index_centre(box).round()

    def _view(self, patch: Patch, box: Box) -> PatchView:
        return PatchView.of(patch)

    def _first_learner(self, samples: Floats, boxes: Floats, rng: Generator) -> Learner:
        suggested = [
            self.network("first_filter", *pair)[0] for pair in zip(samples[:, None], boxes[:, None], strict=True)
        ]
        learner = Learner(np.mean(suggested, 0).reshape(-1, FILTER_SIDE**2), self._first_memory(samples, boxes))
        self._descend(learner, self.config.first_iterations)
        return learner

    def _score_map(self, learner: Learner, sample: Floats, previous: Box) -> tuple[Floats, int, Floats]:
        return correlate(sample[None], learner.taps, self.config.cells + 1)[0], STRIDE, np.array(previous.centre)

    def _learn(self, learner: Learner, flag: Flag, *, due: bool) -> None:
        if flag == "hard_negative":
            self._descend(learner, self.config.hard_negative_iterations)
        elif flag == "normal" and due:
            self._descend(learner, self.config.update_iterations)

    def _descend(self, learner: Learner, iterations: int) -> None:
        memory, filters = learner.memory, learner.taps.reshape(1, -1, FILTER_SIDE, FILTER_SIDE)
        batch = [part[None] for part in (memory.samples, memory.centres, memory.spreads, memory.weights)]
        for _ in range(iterations):
            filters, _ = self.network("descend", filters, *batch)
        learner.taps = filters.reshape(learner.taps.shape)
