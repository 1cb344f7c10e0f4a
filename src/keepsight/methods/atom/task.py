"""Training ATOM's overlap network as its paper does, on a frozen ImageNet backbone."""

from dataclasses import dataclass, field

from numpy.random import Generator

from keepsight.methods.atom.config import AtomConfig
from keepsight.methods.atom.model import AtomModel
from keepsight.methods.atom.objective import atom_losses
from keepsight.methods.filters.clips import PatchClip, PatchSampling, sample_patches
from keepsight.training.preview import Tile
from keepsight.training.task import Objective, Task


@dataclass(frozen=True)
class AtomSettings:
    model: AtomConfig = field(default_factory=AtomConfig)
    sampling: PatchSampling = field(default_factory=PatchSampling)
    backbone: str | None = None  # a hub name or a file; without one, the backbone is random


class AtomTask(Task[AtomSettings]):
    settings_type = AtomSettings
    tracker = "atom"

    def build_model(self) -> AtomModel:
        model = AtomModel(self.settings.model)
        if backbone := self.settings.backbone or self.settings.model.frozen_backbone:
            model.load_backbone(backbone)
        model.backbone.requires_grad_(False)
        return model

    def objective(self, model: AtomModel) -> Objective:
        return Objective(model, atom_losses)

    def draw(self, rng: Generator) -> PatchClip:
        return sample_patches(rng, self.library, self.settings.model, self.settings.sampling)

    def preview(self, rng: Generator) -> list[Tile]:
        return self.draw(rng).tiles()
