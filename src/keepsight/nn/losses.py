"""The losses of the published heads. Boxes are (batch, 4): left, top, right, bottom in fractions of the crop.

`visible` (batch,) tells which samples show the target. The term "overlap" is only for the log.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_convert, generalized_box_iou_loss

from keepsight.nn.heads.towers import expected_corners

OverlapLoss = Callable[[Tensor, Tensor], Tensor]
BACKGROUND_WEIGHT = 0.0625  # of TransT's two classes
BACKGROUND_LABEL = 0.05  # of DiMP and ToMP


def centre_losses(
    score_logits: Tensor, size_logits: Tensor, offsets: Tensor, boxes: Tensor, visible: Tensor, *, dense: bool
) -> dict[str, Tensor]:
    """OSTrack's: a focal loss, and the box at the predicted peak. If `dense`, those near the true centre."""
    cells = score_logits.shape[-1]
    label = centre_label(boxes, cells).flatten(1) * visible[:, None]
    scores = score_logits.flatten(1).sigmoid().clamp(1e-4, 1 - 1e-4)
    on_peak, elsewhere = (1 - scores) ** 2 * scores.log(), (1 - label) ** 4 * scores**2 * (1 - scores).log()
    focal = -torch.where(label == 1, on_peak, elsewhere).sum() / visible.sum().clamp(min=1)

    grid = _grid(cells, boxes)
    centres, sizes = (grid + offsets.flatten(2).mT) / cells, size_logits.flatten(2).mT.sigmoid().clamp(1e-4, 1 - 1e-4)
    found = box_convert(torch.cat([centres, sizes], -1), "cxcywh", "xyxy")
    weights = at_peak = functional.one_hot(scores.argmax(1), cells**2) * visible[:, None]
    if dense:
        distances = (grid - cells * (boxes[:, None, :2] + boxes[:, None, 2:]) / 2).square().sum(-1)
        weights = (-distances).softmax(1) * visible[:, None]
    terms = _box_terms(found, boxes, weights) | {"overlap": _box_terms(found.detach(), boxes, at_peak)["overlap"]}
    return terms | {"loss": terms["loss"] + focal, "focal": focal}


def centre_label(boxes: Tensor, cells: int) -> Tensor:
    """CenterNet's Gaussian (batch, cells, cells), whose radius keeps an overlap of 0.7."""
    cx, cy, w, h = (box_convert(boxes, "xyxy", "cxcywh") * cells).unbind(1)
    radius = (((1.96 * (w + h) ** 2 + 3.36 * w * h).sqrt() - 1.4 * (w + h)) / 2).floor()[:, None, None]
    steps = _grid(cells, boxes) - torch.stack([cx, cy], 1).round().clamp(0, cells - 1)[:, None]
    along_axes = torch.exp(-0.5 * (6 * steps / (2 * radius + 1)) ** 2) * (steps.abs() <= radius)
    return along_axes.prod(-1).unflatten(1, (cells, cells))


def corner_losses(
    logits: Tensor, boxes: Tensor, visible: Tensor, *, dense: bool, overlap_loss: OverlapLoss = generalized_box_iou_loss
) -> dict[str, Tensor]:
    """STARK's: the box between the expected corners. If `dense`, also the cross-entropy of each corner's map."""
    terms = _box_terms(expected_corners(logits)[:, None], boxes, visible[:, None], overlap_loss)
    if not dense:
        return terms
    cells = logits.shape[-1]
    corners = (cells * boxes).clamp(0, cells - 1).unflatten(1, (2, 1, 2))
    label = (1 - (_grid(cells, boxes) - corners).abs()).relu().prod(-1)  # its expectation is the corner
    entropy = -(label * logits.flatten(2).log_softmax(-1)).sum(-1).mean(1)
    maps = (entropy * visible).sum() / visible.sum().clamp(min=1)
    return terms | {"loss": terms["loss"] + maps, "maps": maps}


def token_losses(class_logits: Tensor, box_logits: Tensor, boxes: Tensor, visible: Tensor) -> dict[str, Tensor]:
    """TransT's: each token within the box is of the target's class, 0, and gives the box."""
    cells = round(class_logits.shape[1] ** 0.5)
    low, high = (cells * boxes[:, None]).ceil().chunk(2, -1)
    low, grid = low.clamp(0, cells - 1), _grid(cells, boxes)
    inside = ((grid >= low) & (grid < torch.maximum(high, low + 1))).all(-1) & visible[:, None]
    classes = functional.cross_entropy(class_logits.mT, (~inside).long(), boxes.new_tensor([1, BACKGROUND_WEIGHT]))
    found, share = box_logits.sigmoid(), inside / inside.sum().clamp(min=1)
    l1 = (share * (found - box_convert(boxes, "xyxy", "cxcywh")[:, None]).abs().sum(-1)).sum()
    corners = box_convert(found, "cxcywh", "xyxy")
    giou = (share * generalized_box_iou_loss(corners, boxes[:, None].expand_as(corners))).sum()
    best = functional.one_hot(class_logits.diff().argmin(1)[:, 0], cells**2) * visible[:, None]
    overlap = _box_terms(corners.detach(), boxes, best)["overlap"]
    return {"loss": 8.334 * classes + 5 * l1 + 2 * giou, "classes": classes, "l1": l1, "overlap": overlap}


def single_box_losses(box_logits: Tensor, boxes: Tensor, visible: Tensor) -> dict[str, Tensor]:
    """STARK's, for one box (batch, 4) that is regressed as the logits of its centre and sides."""
    return _box_terms(box_convert(box_logits.sigmoid(), "cxcywh", "xyxy")[:, None], boxes, visible[:, None])


def hinged_error(scores: Tensor, label: Tensor) -> Tensor:
    """DiMP's: the mean squared error, where on the background only a positive score is an error."""
    return torch.where(label < BACKGROUND_LABEL, scores.relu(), scores - label).square().mean()


def _box_terms(
    found: Tensor, boxes: Tensor, weights: Tensor, overlap_loss: OverlapLoss = generalized_box_iou_loss
) -> dict[str, Tensor]:
    """The weighted mean loss of several boxes a sample, (batch, count, 4)."""
    truth, share = boxes.clamp(0, 1)[:, None].expand_as(found), weights / weights.sum().clamp(min=1)
    ordered = torch.cat([found[..., :2], torch.maximum(found[..., 2:], found[..., :2] + 1e-4)], -1)
    truth = torch.where(weights[..., None] > 0, truth, ordered.detach())  # an absent target's box may be empty
    missed, l1 = (share * overlap_loss(ordered, truth)).sum(), (share * (found - truth).abs().mean(-1)).sum()
    return {"loss": 2 * missed + 5 * l1, "l1": l1, "overlap": 1 - missed}


def _grid(cells: int, like: Tensor) -> Tensor:
    """The column and row (cells * cells, 2) of each token."""
    axis = torch.arange(cells, dtype=like.dtype, device=like.device)
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1).flatten(0, 1)
