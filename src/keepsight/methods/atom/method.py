"""ATOM (Danelljan et al., CVPR 2019)."""

from functools import cache

import numpy as np
from numpy.random import Generator

from keepsight.arrays import Floats
from keepsight.geometry.boxes import Box
from keepsight.geometry.patches import Patch, PatchView, index_centre
from keepsight.methods.atom.config import AtomConfig
from keepsight.methods.atom.gauss_newton import filter_step, gaussian_labels, joint_step
from keepsight.methods.filters.config import FILTER_SIDE, STRIDE
from keepsight.methods.filters.correlation import correlate
from keepsight.methods.filters.method import Learner, OnlineFilter, cell_centres
from keepsight.methods.filters.peaks import Flag


class Atom(OnlineFilter[AtomConfig]):
    def starting_weights(self, channels: int, rng: Generator) -> tuple[Floats, Floats]:
        """The random filter and projection from which the first frame's optimisation starts."""
        width = self.config.projected_width
        taps = rng.standard_normal((width, FILTER_SIDE**2), np.float32) / (width * FILTER_SIDE**2)
        return taps, rng.standard_normal((channels, width), np.float32) / channels**0.5

    def _first_point(self, box: Box) -> Floats:
        return index_centre(box)

    def _view(self, patch: Patch, box: Box) -> PatchView:
        return self._nominal_view(box)

    def _first_learner(self, samples: Floats, boxes: Floats, rng: Generator) -> Learner:
        config, count = self.config, len(samples)
        taps, projection = (part.astype(samples.dtype) for part in self.starting_weights(samples.shape[-1], rng))
        labels = gaussian_labels(cell_centres(boxes), np.full(count, config.label_spread, samples.dtype), config.cells)
        weights = np.full(count, 1 / count, samples.dtype)
        for _ in range(config.first_steps):
            taps, projection = joint_step(taps, projection, samples, labels, weights, config.first_iterations)
        return Learner(taps, self._first_memory(np.tensordot(samples, projection, 1), boxes), projection)

    def _score_map(self, learner: Learner, sample: Floats, previous: Box) -> tuple[Floats, int, Floats]:
        (scores,) = correlate(sample[None], learner.taps, self.config.cells)
        return upsampled(scores), 1, np.full(2, self.config.search_size / 2)

    def _learn(self, learner: Learner, flag: Flag, *, due: bool) -> None:
        if due or flag == "hard_negative":
            config, memory, used = self.config, learner.memory, slice(learner.memory.count)
            labels = gaussian_labels(memory.centres[used], config.label_spread * memory.spreads[used], config.cells)
            learner.taps = filter_step(
                learner.taps, memory.samples[used], labels, memory.weights[used], config.update_iterations
            )


def upsampled(scores: Floats) -> Floats:
    """A square map of scores with one value for each patch pixel, by Fourier interpolation."""
    interpolation = _fourier_interpolation(len(scores)).astype(scores.dtype)
    return interpolation @ scores @ interpolation.T


@cache
def _fourier_interpolation(cells: int) -> Floats:
    offsets = np.arange(cells * STRIDE)[:, None] / STRIDE - np.arange(cells)
    frequencies = np.arange(-(cells // 2), cells // 2 + 1)  # the highest counts twice, as in the authors' code
    return np.cos(2 * np.pi * offsets[..., None] * frequencies / cells).sum(-1) / cells
