import math

import pytest
import torch
from torch.nn import functional

from keepsight.methods.dimp.steepest_descent import SteepestDescent, filter_scores, score_distances


@pytest.fixture
def problem():
    torch.manual_seed(0)
    optimiser = SteepestDescent().double()
    distances = score_distances(6 * torch.rand(2, 3, 2).double(), 6)
    lesson = optimiser.lesson(distances, torch.tensor([[0.5, 0.5, 0], [0.2, 0.3, 0.5]]))
    return optimiser, 0.1 * torch.randn(2, 5, 4, 4).double(), torch.randn(2, 3, 6, 6, 5).double(), lesson


def test_scores_are_a_convolution(problem):
    _, filters, samples, _ = problem
    expected = functional.conv2d(samples[1].permute(0, 3, 1, 2), filters[1:], padding=2)[:, 0]
    torch.testing.assert_close(filter_scores(filters, samples)[1], expected)


def test_a_step_goes_down_the_gradient_of_the_loss(problem):
    optimiser, filters, samples, lesson = problem
    stepped, loss = optimiser(filters.requires_grad_(), samples, lesson)
    (gradient,) = torch.autograd.grad(loss.sum(), filters)
    assert functional.cosine_similarity((filters - stepped).flatten(1), gradient.flatten(1)).min() > 1 - 1e-9
    assert (optimiser(stepped, samples, lesson)[1] < loss).all()


def test_tables_are_interpolated_and_their_last_value_holds():
    optimiser = SteepestDescent().requires_grad_(False)
    optimiser.emphasis_table.copy_(torch.arange(100).view(1, -1, 1, 1))
    lesson = optimiser.lesson(torch.tensor([[[[0.0, 0.25, 9.9, 40.0]]]]), torch.tensor([[0.25]]))
    assert lesson.emphasis.flatten().tolist() == pytest.approx([0, 1.25, 49.5, 49.5], abs=1e-4)
    assert lesson.mask[0, 0, 0, 0] == pytest.approx(1 / (1 + math.exp(-3 * math.tanh(2))))
