"""DiMP's loss: that of the overlap network, and that of its filter."""

import torch
from torch import Tensor

from keepsight.methods.atom.objective import encode_clip
from keepsight.methods.dimp.model import DimpModel
from keepsight.methods.dimp.steepest_descent import filter_scores, score_distances
from keepsight.methods.filters.clips import PatchClip
from keepsight.methods.filters.config import STRIDE
from keepsight.nn.losses import hinged_error

UNROLLED_STEPS = 5
LABEL_SPREAD = 0.9  # cells


def dimp_losses(model: DimpModel, clip: PatchClip) -> dict[str, Tensor]:
    """Learns a filter on the references by unrolled descent, and scores every step's filter on the test frames."""
    overlap, features = encode_clip(model, clip)
    centres = (clip.boxes[..., :2] + clip.boxes[..., 2:] / 2) / STRIDE
    (samples, tests), (sample_centres, test_centres) = features.chunk(2, 1), centres.chunk(2, 1)
    frames = samples.shape[1]
    (suggested,) = model.first_filter(samples.flatten(0, 1), clip.boxes[:, :frames].flatten(0, 1))
    filters = [suggested.to(samples.dtype).unflatten(0, (-1, frames)).mean(1)]
    ones = samples.new_ones(samples.shape[:2])
    for _ in range(UNROLLED_STEPS):
        filters.append(model.descend(filters[-1], samples, sample_centres, ones, ones / frames)[0])
    label = torch.exp(-0.5 * (score_distances(test_centres, tests.shape[2]) / LABEL_SPREAD).square())
    first, *between, last = (hinged_error(filter_scores(each, tests).float(), label) for each in filters)
    loss = overlap + 100 * first + 400 * torch.stack(between).mean() + 100 * last
    return {"loss": loss, "overlap": overlap, "filter": last}
