"""DiMP's learnt optimiser (Bhat et al., ICCV 2019, sections 3.1 to 3.4): steepest descent on a learnt loss."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.methods.filters.config import FILTER_SIDE

TABLE_SIZE = 100
TABLE_STEP = 0.1  # cells of distance from one entry to the next


class Lesson(NamedTuple):
    """What the filter should answer on each sample. All are (batch, samples, rows + 1, columns + 1)."""

    label: Tensor
    mask: Tensor  # 1 on the target; towards 0 negative scores go unpunished
    emphasis: Tensor


class SteepestDescent(nn.Module):
    """Filters are (batch, channels, 4, 4), and samples (batch, samples, rows, columns, channels)."""

    def __init__(self) -> None:
        super().__init__()
        distances = TABLE_STEP * torch.arange(TABLE_SIZE).view(1, -1, 1, 1)
        self.label_table = nn.Parameter(torch.exp(-distances.square() / 1.62))
        self.mask_table = nn.Parameter(3 * torch.tanh(2 - distances))
        self.emphasis_table = nn.Parameter(torch.ones_like(distances))
        self.log_step_length = nn.Parameter(torch.tensor([math.log(0.9)]))
        self.root_penalty = nn.Parameter(torch.tensor([0.1]))

    def lesson(self, distances: Tensor, weights: Tensor) -> Lesson:
        """From each score's distance to the target, in cells, and the samples' weights (batch, samples)."""
        position = (distances / TABLE_STEP).clamp(max=TABLE_SIZE - 1)
        below = position.floor().clamp(max=TABLE_SIZE - 2)
        share, index = position - below, below.long()
        label, mask, emphasis = (
            (1 - share) * table.flatten()[index] + share * table.flatten()[index + 1]
            for table in (self.label_table, self.mask_table, self.emphasis_table)
        )
        return Lesson(label, mask.sigmoid(), emphasis * weights.sqrt()[..., None, None])

    def forward(self, filters: Tensor, samples: Tensor, lesson: Lesson) -> tuple[Tensor, Tensor]:
        """One step. Returns the new filters, and the loss (batch,) of the given ones."""
        penalty = self.root_penalty.square().clamp(min=1e-6)
        scores = filter_scores(filters, samples)
        slope = (1 + lesson.mask + (1 - lesson.mask) * scores.detach().sign()) / 2
        residuals = lesson.emphasis * (slope * scores - lesson.label)
        gradient = _pull_back(lesson.emphasis * slope * residuals, samples) + penalty * filters
        change = lesson.emphasis * slope * filter_scores(gradient, samples)
        length = _energy(gradient) / (_energy(change) + penalty * _energy(gradient)).clamp(min=1e-8)
        stepped = filters - (self.log_step_length.exp() * length).view(-1, 1, 1, 1) * gradient
        return stepped, _energy(residuals) + penalty * _energy(filters)


def filter_scores(filters: Tensor, samples: Tensor) -> Tensor:
    """Each batch entry's filter on its own samples: (batch, samples, rows + 1, columns + 1)."""
    batch, count, rows, columns, _ = samples.shape
    by_tap = (samples.flatten(1, 3) @ filters.flatten(2)).reshape(batch * count, rows, columns, -1)
    scores = functional.conv2d(by_tap.permute(0, 3, 1, 2), _tap_shifts(by_tap), padding=FILTER_SIDE // 2)
    return scores.reshape(batch, count, rows + 1, columns + 1)


def score_distances(centres: Tensor, cells: int) -> Tensor:
    """From points (..., 2), as x and y in cells, to their distances from each score: (..., cells + 1, cells + 1)."""
    x, y = (centres[..., None] - torch.arange(cells + 1, device=centres.device)).square().unbind(-2)
    return (x[..., None, :] + y[..., :, None]).sqrt()


def _pull_back(upstream: Tensor, samples: Tensor) -> Tensor:
    """The transpose of `filter_scores` as a function of the filters."""
    maps = upstream.flatten(0, 1)[:, None]
    by_tap = functional.conv_transpose2d(maps, _tap_shifts(maps), padding=FILTER_SIDE // 2)
    by_tap = by_tap.permute(0, 2, 3, 1).reshape(samples.shape[0], -1, FILTER_SIDE**2)
    return (by_tap.mT @ samples.flatten(1, 3)).mT.unflatten(2, (FILTER_SIDE, FILTER_SIDE))


def _tap_shifts(like: Tensor) -> Tensor:
    """The kernel that moves each tap's map to that tap's place, and adds the maps up."""
    return torch.eye(FILTER_SIDE**2, dtype=like.dtype, device=like.device).view(1, -1, FILTER_SIDE, FILTER_SIDE)


def _energy(tensor: Tensor) -> Tensor:
    return tensor.square().sum((1, 2, 3))
