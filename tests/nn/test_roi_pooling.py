import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from keepsight.nn.layers.roi_pooling import RoiPooling, precise_roi_pool, xywh_to_xyxy

FEATURES = torch.randn(2, 3, 5, 7, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def densely_sampled(features, box, bins, samples=150):
    left, top, right, bottom = box
    steps = (torch.arange(bins * samples, dtype=torch.float64) + 0.5) / (bins * samples)
    x = (left + steps * (right - left)) / (features.shape[3] - 1)
    y = (top + steps * (bottom - top)) / (features.shape[2] - 1)
    grid = 2 * torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)[None] - 1
    return functional.avg_pool2d(functional.grid_sample(features, grid, align_corners=True), samples)


@given(st.floats(-3, 7), st.floats(-3, 5), st.floats(0.1, 8), st.floats(0.1, 8), st.integers(1, 2))
def test_a_bin_is_the_mean_of_the_interpolated_map(x, y, w, h, bins):
    box = (x, y, x + w, y + h)
    pooled = precise_roi_pool(FEATURES[:1], 8 * torch.tensor([[box]], dtype=torch.float64), bins, 1 / 8)
    torch.testing.assert_close(pooled[0], densely_sampled(FEATURES[:1], box, bins), atol=2e-3, rtol=0)


def test_each_box_pools_its_own_image():
    boxes = torch.tensor([[[0, 1, 3, 4], [2, 0, 6, 2]], [[1, 1, 2, 3], [-1, 0, 5, 5]]], dtype=torch.float64)
    pooled = precise_roi_pool(FEATURES, boxes, 3)
    assert pooled.shape == (2, 2, 3, 3, 3)
    torch.testing.assert_close(pooled[1, 0], precise_roi_pool(FEATURES[1:], boxes[1:, :1], 3)[0, 0])


def test_the_gradient_reaches_features_and_boxes():
    boxes = torch.tensor([[[0.3, 1.0, 3.2, 4.4]], [[-1.4, 0.2, 5.5, 2.1]]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(precise_roi_pool, (FEATURES[:, :1].clone().requires_grad_(), boxes, 2))


@pytest.mark.parametrize("box", [(2, 1, 2, 3), (3, 1, 1, 3), (1, 3, 4, 1), (4, 3, 1, 1)])
def test_a_box_without_area_gives_zeros(box):
    boxes = torch.tensor([[box]], dtype=torch.float64, requires_grad=True)
    pooled = precise_roi_pool(FEATURES[:1], boxes, 2)
    pooled.sum().backward()
    assert not pooled.any()
    assert not boxes.grad.any()


@given(st.floats(-20, 50), st.floats(-20, 35), st.floats(1, 60), st.floats(1, 60), st.integers(1, 5))
def test_the_spelt_out_gradient_is_autograds(x, y, w, h, bins):
    boxes = torch.tensor([[[x, y, w, h], [8, 16, 24, 8]]] * 2, dtype=torch.float64, requires_grad=True)
    pooling = RoiPooling(FEATURES, xywh_to_xyxy(boxes), bins, 1 / 8)
    upstream = torch.randn(pooling.pooled.shape, dtype=torch.float64, generator=torch.Generator().manual_seed(1))
    (expected,) = torch.autograd.grad(pooling.pooled, boxes, upstream)
    torch.testing.assert_close(pooling.box_gradient(upstream), expected)
