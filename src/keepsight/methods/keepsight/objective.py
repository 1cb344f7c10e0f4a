"""The loss of our own tracker."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from keepsight.methods.keepsight.clips import Clip
from keepsight.methods.keepsight.model import KeepsightModel

LABEL_SPREAD = 0.22  # deviation of the label's Gaussian, as a share of the target's sides
MIN_LABEL_SPREAD = 0.5  # cells
WEIGHTS = {"score": 1.0, "rank": 0.5, "giou": 3.0, "l1": 2.0, "mask": 1.5}
WEIGHTS |= {"taught_score": 1.0, "taught_mask": 3.0, "taught_likeness": 4.0}
TEMPERATURE = 0.15  # of the cosines that a pupil imitates


class Outputs(NamedTuple):
    """What a model makes of a batch of clips, with their search frames along the first axis."""

    logits: Tensor
    edges: Tensor
    mask: Tensor
    cosines: Tensor  # (frames, cells, template cells + cells): of each cell to all that the network sees


class KeepsightObjective(nn.Module):
    """Runs the model over a batch of clips, and returns the loss with its terms. It also imitates any `teacher`."""

    def __init__(self, model: KeepsightModel, teacher: KeepsightModel | None = None) -> None:
        super().__init__()
        self.model, self.teacher = model, teacher

    def forward(self, clip: Clip) -> dict[str, Tensor]:
        config = self.model.config
        spare_cells = config.search_cells - clip.searches.shape[2] // config.patch
        origins = torch.randint(spare_cells + 1, (clip.searches.shape[1], 2)).tolist()
        own = run_clips(self.model, clip, origins)
        with torch.no_grad():
            taught = None if self.teacher is None else run_clips(self.teacher, clip, origins)
        with torch.autocast(own.logits.device.type, enabled=False):
            truth = clip.boxes.flatten(0, 1), clip.visible.flatten(), clip.edge_weights.flatten()
            terms = edge_head_losses(own.logits, own.edges, *truth)
            terms["mask"] = _mask_loss(own.mask, clip.masks.flatten(0, 1))
            if taught is not None:
                terms |= _imitation_losses(own, taught)
        return {"loss": torch.stack([WEIGHTS[name] * terms[name] for name in WEIGHTS if name in terms]).sum(), **terms}


def run_clips(model: KeepsightModel, clip: Clip, origins: list[tuple[int, int]]) -> Outputs:
    """The search frames of each clip run in turn, and carry the temporal token."""
    batch = len(clip.templates)
    encoded = model.template(clip.templates.flatten(0, 1), clip.coverage.flatten(0, 1), clip.recent.flatten(0, 1))
    memory = [torch.cat(part.unflatten(0, (batch, -1)).unbind(1), -2) for part in encoded]
    carried, outputs = clip.coverage.new_zeros(batch, model.config.width), []
    for image, origin in zip(clip.searches.unbind(1), origins, strict=True):
        tokens = model.encode(image, carried, memory, origin)
        logits, edges, carried, mask = model.decode(tokens, clip.coverage.flatten(1), memory[0])
        unit = functional.normalize(tokens[:, 1:], dim=-1)
        outputs.append((logits, edges, mask, unit @ torch.cat([memory[0], unit], 1).mT))
    return Outputs(*(torch.stack(parts, 1).flatten(0, 1).float() for parts in zip(*outputs, strict=True)))


def _imitation_losses(own: Outputs, taught: Outputs) -> dict[str, Tensor]:
    """Likenesses between cells are compared in place of features, as they need no common width."""
    scores = functional.binary_cross_entropy_with_logits(own.logits, taught.logits.sigmoid(), reduction="none")
    wanted, given = ((each.cosines / TEMPERATURE).log_softmax(-1) for each in (taught, own))
    return {
        "taught_score": scores.sum((1, 2)).mean() / 4,
        "taught_mask": functional.binary_cross_entropy_with_logits(own.mask, taught.mask.sigmoid()),
        "taught_likeness": (wanted.exp() * (wanted - given)).sum(-1).mean(),
    }


def _mask_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy and Dice loss of masks (batch, m, m), over the samples whose labels are known."""
    known = (labels[:, 0, 0] >= 0).float()
    logits, labels = logits.flatten(1), labels.flatten(1).clamp(min=0)
    entropy = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none").mean(1)
    shares = logits.sigmoid()
    dice = (1 - 2 * (shares * labels).sum(1) / (shares.sum(1) + labels.sum(1) + 1)) * labels.any(1)
    return ((4 * entropy + dice) * known).sum() / known.sum().clamp(min=1)


def edge_head_losses(
    logits: Tensor, edges: Tensor, boxes: Tensor, visible: Tensor, edge_weights: Tensor
) -> dict[str, Tensor]:
    """Losses of logits (batch, n, n) and edge distances (batch, n, n, 4) for boxes (batch, 4: corners, in cells).

    A cell's score learns its box's overlap with the target, fading with its distance from the centre, and 0 where the
    target is absent. So the best score estimates the overlap of the reported box.
    """
    axis = torch.arange(logits.shape[1], device=logits.device) + 0.5
    centres = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1).flatten(0, 1)
    logits, edges, truth = logits.flatten(1), edges.flatten(1, 2), boxes[:, None]
    sides = truth[..., 2:] - truth[..., :2]
    offsets = (centres - (truth[..., :2] + sides / 2)) / (LABEL_SPREAD * sides).clamp(min=MIN_LABEL_SPREAD)
    nearness = -0.5 * offsets.square().sum(-1)
    label = (nearness - nearness.amax(1, keepdim=True)).exp() * visible[:, None]
    label = label * (label > 0.05)
    share = label / label.sum(1, keepdim=True).clamp(min=1e-6)
    count = visible.sum().clamp(min=1)

    raw = torch.cat([centres - edges[..., :2], centres + edges[..., 2:]], -1)
    predicted = torch.cat([raw[..., :2], torch.maximum(raw[..., 2:], raw[..., :2] + 0.01)], -1)
    giou_loss = generalized_box_iou_loss(predicted, truth.expand_as(predicted))
    overlap = (1 - giou_loss.detach()).clamp(min=0)
    error = ((raw - truth).abs() / sides.prod(-1, keepdim=True).sqrt()).mean(-1)
    score_loss = functional.binary_cross_entropy_with_logits(logits, label * overlap, reduction="none")
    return {
        "score": score_loss.sum(1).mean() / 4,
        "rank": -(share * logits.log_softmax(1)).sum() / count,
        "giou": (edge_weights[:, None] * share * giou_loss).sum() / count,
        "l1": (edge_weights[:, None] * share * error).sum() / count,
        "overlap": (overlap.gather(1, logits.argmax(1, keepdim=True))[:, 0] * visible).sum() / count,
    }
