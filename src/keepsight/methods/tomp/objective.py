"""ToMP's loss: DiMP's on the scores, and GIoU on the boxes of the cells at the target's centre."""

from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss

from keepsight.methods.filters.config import STRIDE
from keepsight.methods.tomp.model import TompModel
from keepsight.nn.layers.tokens import as_tokens
from keepsight.nn.losses import hinged_error


class TompClip(NamedTuple):
    """The memory's frames, then the search frame. A batch has one more leading axis."""

    patches: Tensor  # (frames, size, size, 3) bytes
    boxes: Tensor  # (frames, 4), in pixels


def tomp_losses(model: TompModel, clip: TompClip) -> dict[str, Tensor]:
    batch = len(clip.boxes)
    features = model.features(clip.patches.flatten(0, 1)).unflatten(0, (batch, -1))
    (samples,) = model.sample(features[:, :-1].flatten(0, 1), clip.boxes[:, :-1].flatten(0, 1))
    encoded = model.encode(features[:, -1], *samples.unflatten(0, (batch, -1)).unbind(1))
    return losses(model, model.scores(*encoded), model.log_distances(*encoded), clip.boxes[:, -1])


def losses(model: TompModel, scores: Tensor, log_distances: Tensor, box: Tensor) -> dict[str, Tensor]:
    label, distances = model.labels(box)
    offsets = (distances[..., :2] - distances[..., 2:]) / 2 * model.config.search_size
    central = (distances > 0).all(-1) & (offsets.abs() < STRIDE).all(-1)
    chosen = central if central.any() else ~central
    found = as_tokens(log_distances).to(box.dtype).exp()
    missed = generalized_box_iou_loss(_around_cell(found[chosen]), _around_cell(distances[chosen]), "mean")
    error = hinged_error(scores.flatten(1).to(box.dtype), label)
    return {"loss": 100 * error + missed, "scores": error, "overlap": 1 - missed}


def _around_cell(distances: Tensor) -> Tensor:
    return torch.cat([-distances[:, :2], distances[:, 2:]], 1)
