"""The loss of the overlap network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.methods.atom.model import AtomModel, channels_first
from keepsight.methods.filters.clips import PatchClip


class OverlapSample(NamedTuple):
    """Views of one target: the reference first and the tested ones last. A batch has one more leading axis."""

    fine: Tensor  # (views, rows, columns, channels), the backbone's maps
    coarse: Tensor
    reference_box: Tensor  # (4,)
    proposals: Tensor  # (tested views, count, 4)
    targets: Tensor  # (tested views, count)


class OverlapObjective(nn.Module):
    """The overlap network alone, on maps that are already computed."""

    def __init__(self, model: AtomModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: OverlapSample) -> dict[str, Tensor]:
        if not torch.is_autocast_enabled(batch.fine.device.type):  # the maps are kept in bfloat16
            batch = batch._replace(fine=batch.fine.float(), coarse=batch.coarse.float())
        return {"loss": _overlap_loss(self.model, batch)}


class AtomObjective(nn.Module):
    def __init__(self, model: AtomModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, clip: PatchClip) -> dict[str, Tensor]:
        self.model.backbone.eval()  # its statistics are frozen too
        return {"loss": encode_clip(self.model, clip)[0]}


def encode_clip(model: AtomModel, clip: PatchClip) -> tuple[Tensor, Tensor]:
    """The overlap network's loss, and the filter's features (batch, frames, cells, cells, channels)."""
    maps = model.features(clip.patches.flatten(0, 1))
    fine, coarse, features = (each.unflatten(0, clip.patches.shape[:2]) for each in maps)
    return _overlap_loss(model, OverlapSample(fine, coarse, clip.boxes[:, 0], clip.proposals, clip.targets)), features


def _overlap_loss(model: AtomModel, batch: OverlapSample) -> Tensor:
    tests = batch.proposals.shape[1]
    gains = model.modulation(batch.fine[:, 0].contiguous(), batch.coarse[:, 0].contiguous(), batch.reference_box)
    fine, coarse = (channels_first(level[:, -tests:].flatten(0, 1)) for level in (batch.fine, batch.coarse))
    maps = model.overlap.maps(
        fine, coarse, (gains[0].repeat_interleave(tests, 0), gains[1].repeat_interleave(tests, 0))
    )
    return functional.mse_loss(model.overlap(maps, batch.proposals.flatten(0, 1)).float(), batch.targets.flatten(0, 1))
