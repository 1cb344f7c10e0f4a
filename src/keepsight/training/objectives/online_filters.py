"""The losses of the overlap network, and of DiMP's filter."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from keepsight.configs.online_filters import STRIDE
from keepsight.models.atom import AtomModel, channels_first
from keepsight.models.dimp import DimpModel
from keepsight.models.heads.steepest_descent import filter_scores, score_distances
from keepsight.training.data.patch_clips import PatchClip

UNROLLED_STEPS = 5
LABEL_SPREAD = 0.9  # cells
BACKGROUND_LABEL = 0.05  # below this label, only a positive score is an error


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
        return {"loss": _encoded(self.model, clip)[0]}


class DimpObjective(nn.Module):
    """Learns a filter on the references by unrolled descent, and scores every step's filter on the test frames."""

    def __init__(self, model: DimpModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, clip: PatchClip) -> dict[str, Tensor]:
        overlap, features = _encoded(self.model, clip)
        centres = (clip.boxes[..., :2] + clip.boxes[..., 2:] / 2) / STRIDE
        (samples, tests), (sample_centres, test_centres) = features.chunk(2, 1), centres.chunk(2, 1)
        frames = samples.shape[1]
        (suggested,) = self.model.first_filter(samples.flatten(0, 1), clip.boxes[:, :frames].flatten(0, 1))
        filters = [suggested.to(samples.dtype).unflatten(0, (-1, frames)).mean(1)]
        ones = samples.new_ones(samples.shape[:2])
        for _ in range(UNROLLED_STEPS):
            filters.append(self.model.descend(filters[-1], samples, sample_centres, ones, ones / frames)[0])
        label = torch.exp(-0.5 * (score_distances(test_centres, tests.shape[2]) / LABEL_SPREAD).square())
        first, *between, last = (_hinged_error(filter_scores(each, tests).float(), label) for each in filters)
        loss = overlap + 100 * first + 400 * torch.stack(between).mean() + 100 * last
        return {"loss": loss, "overlap": overlap, "filter": last}


def _encoded(model: AtomModel, clip: PatchClip) -> tuple[Tensor, Tensor]:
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


def _hinged_error(scores: Tensor, label: Tensor) -> Tensor:
    return torch.where(label < BACKGROUND_LABEL, scores.relu(), scores - label).square().mean()
