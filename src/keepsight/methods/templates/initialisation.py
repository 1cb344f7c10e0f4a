"""Starts from which a compact tracker learns in minutes what takes its paper's days from random values."""

import torch
from torch import Tensor, nn

from keepsight.errors import InputError
from keepsight.geometry.boxes import Box, cell_coverage
from keepsight.methods.odtrack.model import OdtrackModel
from keepsight.methods.ostrack.model import OstrackModel
from keepsight.methods.templates.fusion import AttentionLayer
from keepsight.methods.templates.two_stream import TwoStreamModel
from keepsight.nn.heads.towers import CentreHead
from keepsight.nn.layers.low_rank import LowRankLinear

TARGET_IN_TEMPLATE = Box(0.25, 0.25, 0.5, 0.5)
WHITENING = 0.5  # 1 would give every direction the same variance, and 0 leave them as they are
MARK_SIZE = 0.4  # beside tokens of unit deviation


@torch.no_grad()
def start_as_matcher(model: TwoStreamModel, features: Tensor) -> None:
    """Make attention compare like with like, in the main directions of some backbone `features` (tokens, channels)."""
    features = model.normed(features)
    width, mean = model.config.width, features.mean(0)
    variances, directions = torch.linalg.eigh(torch.cov(features.T))
    main = directions[:, -width:] / variances[-width:] ** (WHITENING / 2)
    # The rotation gives each head a share of every direction.
    projection = main @ nn.init.orthogonal_(torch.empty(width, width))
    projection /= ((features - mean) @ projection).std()
    model.reduce.weight.copy_(projection.T[..., None, None])
    model.reduce.get_parameter("bias").copy_(-mean @ projection)
    for layer in model.modules():
        if isinstance(layer, AttentionLayer):
            layer.qkv.weight[: 2 * width] = nn.init.orthogonal_(torch.empty(width, width)).repeat(2, 1)
    if model.template_code is not None:
        model.template_code.copy_(_marked(model.config.template_cells, *(MARK_SIZE * torch.randn(2, width))))


@torch.no_grad()
def borrow(model: OstrackModel | TwoStreamModel, ours: dict[str, Tensor]) -> None:
    """Take over a compact OSTrack, or come near a `keepsight-s`, whose attention has learnt to find a marked target."""
    if "target_mark" not in ours:
        shapes = {key: value.shape for key, value in model.state_dict().items()}
        fitting = {key: value for key, value in ours.items() if shapes.get(key) == value.shape}
        if not fitting.keys() >= {key for key in shapes if key.endswith(".up")}:
            raise InputError("borrow_from must be weights of keepsight-s, or of an ostrack-s with the same rank")
        model.load_state_dict(fitting, strict=False)
        return
    blocks = {key: value.float() for key, value in ours.items() if key.startswith(("backbone.blocks.", "norm."))}
    for name, layer in model.named_modules():
        if isinstance(layer, LowRankLinear) and not layer.weight.equal(blocks[f"{name}.weight"]):
            layer.approach(blocks[f"{name}.weight"])
    downloaded = set(model.downloaded_keys())
    model.load_state_dict({key: value for key, value in blocks.items() if key not in downloaded}, strict=False)
    if model.marks is not None:
        model.marks.load_state_dict({name: ours[f"{name}_mark"] for name in model.marks.state_dict()})
    elif isinstance(model, OstrackModel):
        marks = _marked(model.config.template_cells, ours["target_mark"], ours["background_mark"])
        model.backbone.template_position.add_(marks)
        model.backbone.search_position.add_(ours["search_mark"])
    if isinstance(model, OdtrackModel) and model.carry_gate is not None and model.config.solo_depth:
        model.carry_gate.copy_(ours["carry_gate"])
        grey = model.backbone.search_position + model.backbone.patches.get_parameter("bias")
        model.token.copy_(model.backbone.alone(grey)[:, :1])  # as the class token of keepsight-s would arrive
        model.token_position.copy_(ours["search_mark"])


@torch.no_grad()
def start_at_priors(head: CentreHead) -> None:
    """Begin with the answers that are right on average: few cells score, and a side is a quarter of the crop's."""
    for tower, logit in ((head.score, -3.0), (head.size, -1.1), (head.offset, 0.0)):
        tower.output.get_parameter("bias").fill_(logit)
    for tower in (head.size, head.offset):
        tower.output.weight.mul_(0.2)


def _marked(cells: int, target: Tensor, background: Tensor) -> Tensor:
    share = torch.from_numpy(cell_coverage(TARGET_IN_TEMPLATE, cells)).float().reshape(-1, 1)
    return share * target + (1 - share) * background
