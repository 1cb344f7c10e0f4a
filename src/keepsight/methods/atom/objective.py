"""The loss of the overlap network."""

from torch import Tensor
from torch.nn import functional

from keepsight.methods.atom.model import AtomModel, channels_first
from keepsight.methods.filters.clips import PatchClip


def atom_losses(model: AtomModel, clip: PatchClip) -> dict[str, Tensor]:
    model.backbone.eval()  # its statistics are frozen too
    return {"loss": encode_clip(model, clip)[0]}


def encode_clip(model: AtomModel, clip: PatchClip) -> tuple[Tensor, Tensor]:
    """The overlap network's loss, and the filter's features (batch, frames, cells, cells, channels)."""
    maps, tests = model.features(clip.patches.flatten(0, 1)), clip.proposals.shape[1]
    fine, coarse, features = (each.unflatten(0, clip.patches.shape[:2]) for each in maps)
    gains = model.modulation(fine[:, 0].contiguous(), coarse[:, 0].contiguous(), clip.boxes[:, 0])
    fine, coarse = (channels_first(level[:, -tests:].flatten(0, 1)) for level in (fine, coarse))
    tested = model.overlap.maps(
        fine, coarse, (gains[0].repeat_interleave(tests, 0), gains[1].repeat_interleave(tests, 0))
    )
    predictions = model.overlap(tested, clip.proposals.flatten(0, 1)).float()
    return functional.mse_loss(predictions, clip.targets.flatten(0, 1)), features
