"""The loss of our own tracker."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from keepsight.methods.keepsight.clips import Clip
from keepsight.methods.keepsight.model import KeepsightModel

LABEL_SPREAD = 0.22  # deviation of the label's Gaussian, as a share of the target's sides
MIN_LABEL_SPREAD = 0.5  # cells
WEIGHTS = {"score": 1.0, "rank": 0.5, "giou": 3.0, "l1": 2.0, "mask": 1.5}


class KeepsightObjective(nn.Module):
    """Runs the model over a batch of clips, carrying the temporal token, and returns the loss with its terms."""

    def __init__(self, model: KeepsightModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, clip: Clip) -> dict[str, Tensor]:
        batch, config = len(clip.templates), self.model.config
        recent = torch.arange(2, device=clip.coverage.device).repeat(batch)[:, None].float()
        encoded = self.model.template(clip.templates.flatten(0, 1), clip.coverage.flatten(0, 1), recent)
        memory = [torch.cat(part.unflatten(0, (batch, 2)).unbind(1), -2) for part in encoded]
        spare_cells = config.search_cells - clip.searches.shape[2] // config.patch
        carried = clip.coverage.new_zeros(batch, config.width)
        outputs = []
        for image in clip.searches.unbind(1):
            row, column = torch.randint(spare_cells + 1, (2,)).tolist()
            logits, edges, carried, mask = self.model.search(
                image, carried, clip.coverage.flatten(1), *memory, origin=(row, column)
            )
            outputs.append((logits, edges, mask))
        logits, edges, mask = (torch.stack(parts, 1).flatten(0, 1).float() for parts in zip(*outputs, strict=True))
        with torch.autocast(logits.device.type, enabled=False):
            terms = edge_head_losses(logits, edges, clip.boxes.flatten(0, 1), clip.visible.flatten())
            terms["mask"] = _mask_loss(mask, clip.masks.flatten(0, 1))
        return {"loss": torch.stack([WEIGHTS[name] * terms[name] for name in WEIGHTS]).sum(), **terms}


def _mask_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy and Dice loss of masks (batch, m, m), over the samples whose labels are known."""
    known = (labels[:, 0, 0] >= 0).float()
    logits, labels = logits.flatten(1), labels.flatten(1).clamp(min=0)
    entropy = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none").mean(1)
    shares = logits.sigmoid()
    dice = (1 - 2 * (shares * labels).sum(1) / (shares.sum(1) + labels.sum(1) + 1)) * labels.any(1)
    return ((4 * entropy + dice) * known).sum() / known.sum().clamp(min=1)


def edge_head_losses(logits: Tensor, edges: Tensor, boxes: Tensor, visible: Tensor) -> dict[str, Tensor]:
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
        "giou": (share * giou_loss).sum() / count,
        "l1": (share * error).sum() / count,
        "overlap": (overlap.gather(1, logits.argmax(1, keepdim=True))[:, 0] * visible).sum() / count,
    }
