import torch

from keepsight.methods.filters.overlap import OverlapNetwork


def test_the_spelt_out_gradient_is_autograds():
    torch.manual_seed(0)
    network = OverlapNetwork((3, 5), 4, 16).double()
    fine, coarse = torch.randn(2, 3, 8, 10).double(), torch.randn(2, 5, 4, 5).double()
    boxes = (torch.rand(2, 6, 4).double() * 50 + torch.tensor([-10, -10, 5, 5])).requires_grad_()
    maps = network.maps(fine, coarse, network.modulation(fine, coarse, boxes[:, 0].detach()))
    network(maps, boxes)  # gives BatchNorm statistics of its own
    predictions, gradients = network.eval().with_gradient(maps, boxes)
    (expected,) = torch.autograd.grad(network(maps, boxes).sum(), boxes)
    assert expected.abs().min() > 0
    torch.testing.assert_close(gradients, expected)
    torch.testing.assert_close(predictions, network(maps, boxes))
