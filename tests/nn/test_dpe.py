"""The modules of TransT-DPE against their formulas. Maps are 2x2 unless a test needs more."""

import math

import pytest
import torch
from torch import nn

from keepsight.methods.transt.config import TranstConfig
from keepsight.methods.transt.model import CrossFusion, SelfFusion
from keepsight.nn.layers.dpe import ChannelAttention, DomainAttention, DynamicPosition, PositionLayer, SpatialAttention

TOKENS = torch.tensor([[[1.0, 3], [2, 0], [-1, -3], [0, 4]]])  # with two channels, a norm gives (-1, 1) or (1, -1)


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


def close(actual, expected):
    torch.testing.assert_close(
        actual, torch.as_tensor(expected, dtype=actual.dtype).expand_as(actual), atol=1e-3, rtol=0
    )


def blank(module):
    """The module with zeros in all its linear and convolutional layers."""
    for part in module.modules():
        if isinstance(part, nn.Linear | nn.Conv2d):
            nn.init.zeros_(part.weight)
            nn.init.zeros_(part.bias)
    return module.eval()


def position_layer(factors):
    layer = blank(PositionLayer(2, 4))
    layer.dpe.refine.fc2.bias[:] = torch.tensor(factors)
    return layer


def test_dpe_multiplies_each_cell_by_one_plus_its_refined_factor():
    dpe = blank(DynamicPosition(2, 4))
    dpe.squeeze.weight[0, 0, 1, 1] = 1  # channel 0 of the cell: 1, 2, -1, 0
    dpe.squeeze.weight[0, 1, 1, 2] = 1  # channel 1 of its right neighbour: 0, 0, 4, 0
    dpe.refine.fc1.weight[:] = torch.eye(4)
    dpe.refine.fc1.bias[:] = -1.5  # after the ReLU: 0, 0.5, 1.5, 0
    dpe.refine.fc2.weight[:] = 2 * torch.eye(4).flip(0)  # g = 0, 3, 1, 0
    close(dpe(TOKENS), [[1, 3], [8, 0], [-2, -6], [0, 4]])


def test_the_position_factor_survives_the_norm():
    close(position_layer([0, 0, 0, 0])(TOKENS), [[0, 4], [3, -1], [0, -4], [-1, 5]])
    close(position_layer([1, 0, -1, 2])(TOKENS), [[-1, 5], [3, -1], [-1, -3], [-3, 7]])


def test_sfe_normalises_the_attention_branch_and_keeps_position_out_of_the_values():
    config = TranstConfig(width=2, heads=1, sfe=True)
    sfe = blank(SelfFusion(config, nn.Identity()))
    sfe.attention.qkv.weight[:] = torch.eye(2).repeat(3, 1)
    sfe.attention.proj.weight[:] = torch.eye(2)
    # X + p is (10, 0) but for cell 2's (20, 0), so all attend to cell 2, whose value (-2, -6) normalises to (1, -1).
    position = torch.tensor([[10.0, 0], [10, 0], [20, 0], [10, 0]]) - 2 * TOKENS
    close(sfe(2 * TOKENS, position), [[3, 5], [5, -1], [-1, -7], [1, 7]])
    sfe.ending = position_layer([1, 1, 1, 1])  # adds twice the normalised tokens
    close(sfe(2 * TOKENS, position), [[1, 7], [7, -3], [1, -9], [-1, 9]])


def test_cff_adds_normalised_attention_feed_forward_and_position_in_turn():
    cff = blank(CrossFusion(TranstConfig(width=2, heads=1, feed_forward=2, cff=True), nn.Identity()))
    cff.attention.qkv.weight[4:] = cff.attention.proj.weight[:] = torch.eye(2)
    cff.feed_forward.mlp.fc1.weight[:] = cff.feed_forward.mlp.fc2.weight[:] = torch.eye(2)
    cff.ending = position_layer([0, 1, 0, 0])
    other = torch.tensor([[[0.0, 2], [2, 4]]])
    # Attention is even, so its branch is LN(1, 3) = (-1, 1):   X1 = (1, 7), (3, 1), (-3, -5), (-1, 9).
    # The feed-forward layer is a ReLU; it gives cell 2 zeros:  X2 = (0, 8), (4, 0), (-3, -5), (-2, 10).
    close(cff(2 * TOKENS, None, other, None), [[-1, 9], [6, -2], [-2, -6], [-3, 11]])


def test_cda_gates_each_channel_by_its_mean():
    cda = blank(ChannelAttention(2, 3))
    cda.mlp.fc1.weight[:] = torch.tensor([[2.0, 0], [0, -1], [0, 1]])  # the means are 0.5 and 1, so 1, 0, 1
    cda.mlp.fc2.weight[:] = torch.tensor([[math.log(3), 9, 0], [1, 9, -1]])
    close(cda(TOKENS), [0.75, 0.5])


def test_sda_joins_three_dilated_branches_at_full_size():
    sda = blank(SpatialAttention(4))
    sda.reduce.weight[0, 0] = 1
    sda.widen.weight[:3, :, 0, 0] = torch.eye(3)
    for branch in sda.branches:
        branch.weight[0, 0, 1, 2] = 1  # reads one dilation to the right
    tokens = torch.zeros(1, 36, 4)
    tokens[0, :, 0] = torch.arange(36)  # 6 * row + column
    first, second, third, unused = sda(tokens)[0].T.view(4, 6, 6)
    close(first[1], [7, 8, 9, 10, 11, 0])
    close(second[1], [8, 8.5, 9.5, 7.5, 2.5, 0])  # from columns 0, 2, 4 come 8, 10, 0, then stretched
    close(third[:, 1], [5, 8, 14, 20, 26, 29])  # from rows 0, 2, 4 come 5, 17, 29
    close(unused, 0)


@pytest.mark.parametrize(
    ("options", "added"),
    [
        ({}, [3, 1, 3, 1]),  # MDAE: CDA * SDA
        ({"channel": False, "norm": True}, [1, -1, -1, 1]),  # the decoder: LN(SDA)
        ({"norm": True}, [1, -1, 1, -1]),  # the decoder with CDA too
    ],
)
def test_domain_attention_adds_its_product(options, added):
    module = blank(DomainAttention(4, 3, **options))
    module.spatial.widen.bias[:] = torch.tensor([6.0, 4, 4, 6])
    if module.channel is not None:
        module.channel.mlp.fc2.bias[:] = torch.tensor([1 / 2, 1 / 4, 3 / 4, 1 / 6]).logit()
    tokens = torch.arange(16.0).view(1, 4, 4)
    close(module(tokens) - tokens, added)
