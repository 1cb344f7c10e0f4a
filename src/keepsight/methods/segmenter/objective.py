"""The loss of our light segmenter."""

import torch
from torch import Tensor
from torch.nn import functional

from keepsight.methods.segmenter.crops import MaskCrop
from keepsight.methods.segmenter.model import SegmenterModel

COARSE_WEIGHT = 0.3


def segmenter_losses(model: SegmenterModel, crop: MaskCrop) -> dict[str, Tensor]:
    """Cross-entropy and soft overlap of the last stage, enlarged as it is in use; cross-entropy of the earlier ones."""
    *coarser, finest = (logits.float() for logits in model.stages(crop.image, crop.inside))
    truth = crop.truth[:, None]
    with torch.autocast(truth.device.type, enabled=False):
        logits = functional.interpolate(finest, truth.shape[2:], mode="bilinear")
        entropy = functional.binary_cross_entropy_with_logits(logits, truth)
        coarse = torch.stack([_pooled_entropy(stage, truth) for stage in coarser]).sum()
        loss = entropy + 1 - _overlap(logits.sigmoid(), truth) + COARSE_WEIGHT * coarse
        return {"loss": loss, "entropy": entropy, "overlap": _overlap((logits > 0).float(), truth.round())}


def _pooled_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, functional.adaptive_avg_pool2d(truth, logits.shape[-1]))


def _overlap(mask: Tensor, truth: Tensor) -> Tensor:
    shared = (mask * truth).sum((1, 2, 3))
    return ((shared + 1) / ((mask + truth).sum((1, 2, 3)) - shared + 1)).mean()
