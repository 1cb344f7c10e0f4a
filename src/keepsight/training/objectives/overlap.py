"""The loss of the overlap network."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from keepsight.models.atom import AtomModel


class OverlapSample(NamedTuple):
    """Views of one target, of which the first is the reference. A batch has one more leading axis."""

    fine: Tensor  # (views, rows, columns, channels), the backbone's maps
    coarse: Tensor
    reference_box: Tensor  # (4,)
    proposals: Tensor  # (views - 1, count, 4)
    targets: Tensor  # (views - 1, count)


class OverlapObjective(nn.Module):
    def __init__(self, model: AtomModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: OverlapSample) -> dict[str, Tensor]:
        network, tests, levels = self.model.overlap, batch.proposals.shape[1], (batch.fine, batch.coarse)
        fine, coarse = (level[:, 0].contiguous().permute(0, 3, 1, 2) for level in levels)
        fine_gain, coarse_gain = network.modulation(fine, coarse, batch.reference_box)
        gains = fine_gain.repeat_interleave(tests, 0), coarse_gain.repeat_interleave(tests, 0)
        fine, coarse = (level[:, 1:].flatten(0, 1).permute(0, 3, 1, 2) for level in levels)
        predictions = network(network.maps(fine, coarse, gains), batch.proposals.flatten(0, 1))
        return {"loss": functional.mse_loss(predictions.float(), batch.targets.flatten(0, 1))}
