"""How ATOM learns its filter (Danelljan et al., CVPR 2019, section 3.2): Gauss-Newton with conjugate gradients.

A filter is (projected channels, 16) and a projection (channels, projected channels). Samples are
(count, cells, cells, channels), with labels (count, cells, cells) and weights (count,).
"""

from collections.abc import Callable

import numpy as np

from keepsight.arrays import Floats
from keepsight.methods.filters.correlation import correlate, correlate_back

FILTER_PENALTY = 0.1
PROJECTION_PENALTY = 1e-4
NEGATIVE_LIMIT = 0.05  # scores saturate at minus this, so easy background does not pull on the filter


def gaussian_labels(centres: Floats, deviations: Floats, cells: int) -> Floats:
    """Bells of height 1 at centres (count, 2), as x and y in cells."""
    offsets = (np.arange(cells, dtype=centres.dtype) - centres[..., None]) / deviations[:, None, None]
    along_x, along_y = np.exp(-0.5 * offsets**2).transpose(1, 0, 2)
    return _without_denormals(along_y[:, :, None] * along_x[:, None, :])


def joint_step(
    taps: Floats, projection: Floats, samples: Floats, labels: Floats, weights: Floats, iterations: int
) -> tuple[Floats, Floats]:
    """One step on the filter and the projection together."""
    problem = _Linearised(projection @ taps, samples, labels, weights)
    penalties = np.repeat(np.array([FILTER_PENALTY, PROJECTION_PENALTY], taps.dtype), [taps.size, projection.size])

    # The two act only through their product, a filter on the unprojected channels, which is far cheaper to apply.
    def split(vector: Floats) -> tuple[Floats, Floats]:
        return vector[: taps.size].reshape(taps.shape), vector[taps.size :].reshape(projection.shape)

    def pulled_back(by_product: Floats) -> Floats:
        return np.concatenate([projection.T @ by_product, by_product @ taps.T], None)

    def curvature(vector: Floats) -> Floats:
        taps_change, projection_change = split(vector)
        return pulled_back(problem.curvature(projection @ taps_change + projection_change @ taps)) + penalties * vector

    start = np.concatenate([taps, projection], None)
    gradient = pulled_back(problem.gradient) + penalties * start
    return split(start - conjugate_gradients(curvature, gradient, iterations, preconditioner=penalties))


def filter_step(taps: Floats, samples: Floats, labels: Floats, weights: Floats, iterations: int) -> Floats:
    """One step on the filter alone, with samples that are already projected."""
    problem = _Linearised(taps, samples, labels, weights)
    return taps - conjugate_gradients(
        lambda change: problem.curvature(change) + FILTER_PENALTY * change,
        problem.gradient + FILTER_PENALTY * taps,
        iterations,
        polak_ribiere=True,
    )


def conjugate_gradients(
    apply: Callable[[Floats], Floats],
    target: Floats,
    iterations: int,
    *,
    preconditioner: Floats | float = 1.0,
    polak_ribiere: bool = False,
) -> Floats:
    """Approach the solution of apply(x) = target from zero, by Fletcher and Reeves's formula or Polak and Ribiere's."""
    solution, direction, residual = np.zeros_like(target), np.zeros_like(target), target
    last_residual, last_size = target, np.inf
    for _ in range(iterations):
        scaled = residual / preconditioner
        size = float(np.vdot(residual, scaled))
        overlap = float(np.vdot(last_residual, scaled)) if polak_ribiere else 0.0
        direction = scaled + max(0.0, (size - overlap) / last_size) * direction
        response = apply(direction)
        curvature = float(np.vdot(direction, response))
        if not (size > 0 and curvature > 0):  # solved, as far as rounding allows
            break
        solution = solution + size / curvature * direction
        last_residual, last_size, residual = residual, size, residual - size / curvature * response
    return solution


class _Linearised:
    """The weighted squared error of the saturated scores, near one filter. `gradient` and `curvature` are halved."""

    def __init__(self, taps: Floats, samples: Floats, labels: Floats, weights: Floats) -> None:
        self._samples, self._side = samples, labels.shape[1]
        scores = correlate(samples, taps, self._side)
        slopes = np.exp(np.minimum(scores, 0) / NEGATIVE_LIMIT)
        errors = np.maximum(scores, 0) + NEGATIVE_LIMIT * (slopes - 1) - labels
        pulls = _without_denormals(weights[:, None, None] * slopes)
        self.gradient = correlate_back(samples, pulls * errors)
        self._stiffness = _without_denormals(pulls * slopes)

    def curvature(self, change: Floats) -> Floats:
        return correlate_back(self._samples, self._stiffness * correlate(self._samples, change, self._side))


def _without_denormals(values: Floats) -> Floats:
    """Values far too small to matter become 0, as processors are slow on the denormal products that they lead to."""
    return values * (values > 1e-20)
