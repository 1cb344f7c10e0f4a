"""DiMP's network: ATOM's, with learnt features for the filter, a learnt first filter and a learnt optimiser."""

import torch
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

from keepsight.methods.atom.model import AtomModel, channels_first
from keepsight.methods.dimp.config import DimpConfig
from keepsight.methods.dimp.steepest_descent import SteepestDescent, score_distances
from keepsight.methods.filters.config import FILTER_SIDE, STRIDE
from keepsight.nn.layers.roi_pooling import precise_roi_pool, xywh_to_xyxy
from keepsight.nn.model import Graph


class DimpModel(AtomModel):
    def __init__(self, config: DimpConfig) -> None:
        super().__init__(config)
        channels = self.backbone.channels[1]
        self.filter_width = width = min(channels, 512)
        blocks = [BasicBlock(channels, channels)] if config.depth < 50 else []
        self.filter_layers = nn.Sequential(*blocks, nn.Conv2d(channels, width, 3, padding=1, bias=False))
        self.initialiser = nn.Conv2d(width, width, 3, padding=1)
        self.optimiser = SteepestDescent()

    def filter_features(self, coarse: Tensor) -> Tensor:
        features = self.filter_layers(coarse).to(self.normalise.mean.dtype)
        energy = features.square().sum((1, 2, 3), keepdim=True) + 1e-5
        return features * (features.shape[2] * features.shape[3] / energy).sqrt() / FILTER_SIDE

    def first_filter(self, sample: Tensor, box: Tensor) -> tuple[Tensor]:
        """The filter (batch, channels, 4, 4) that one sample suggests. Descent starts from the samples' mean."""
        maps = self.initialiser(channels_first(sample))
        return (precise_roi_pool(maps, xywh_to_xyxy(box[:, None]), FILTER_SIDE, 1 / STRIDE)[:, 0],)

    def descend(
        self, filters: Tensor, samples: Tensor, centres: Tensor, spreads: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One step of the optimiser. Returns the new filters, and the loss of the given ones.

        Args:
            filters: (batch, channels, 4, 4).
            samples: (batch, samples, cells, cells, channels).
            centres: (batch, samples, 2), the target's x and y in cells.
            spreads: (batch, samples), by which each sample's label is widened.
            weights: (batch, samples), 0 for an empty slot.
        """
        with torch.autocast(filters.device.type, enabled=False):
            distances = score_distances(centres, samples.shape[2]) / spreads[..., None, None]
            return self.optimiser(filters, samples, self.optimiser.lesson(distances, weights))

    def graphs(self) -> dict[str, Graph]:
        slots, shape = self.config.memory_size, (self.config.cells, self.config.cells, self.filter_width)
        memory = {
            "filters": torch.zeros(1, self.filter_width, FILTER_SIDE, FILTER_SIDE),
            "samples": torch.zeros(1, slots, *shape),
            "centres": torch.zeros(1, slots, 2),
            "spreads": torch.ones(1, slots),
            "weights": torch.ones(1, slots),
        }
        return super().graphs() | {
            "first_filter": Graph({"sample": torch.zeros(1, *shape), "box": torch.ones(1, 4)}, ("filters",)),
            "descend": Graph(memory, ("stepped", "loss")),
        }
