"""Training all of DiMP as its paper does, through the steps of its optimiser."""

from dataclasses import dataclass, field

from numpy.random import Generator

from keepsight.errors import InputError
from keepsight.methods.dimp.config import DimpConfig
from keepsight.methods.dimp.model import DimpModel
from keepsight.methods.dimp.objective import dimp_losses
from keepsight.methods.filters.clips import PatchClip, PatchSampling, sample_patches
from keepsight.training.preview import Tile
from keepsight.training.task import Objective, Task


@dataclass(frozen=True)
class DimpSettings:
    model: DimpConfig = field(default_factory=DimpConfig)
    sampling: PatchSampling = field(default_factory=PatchSampling)
    backbone: str | None = None  # a hub name or a file; without one, the backbone starts at random


class DimpTask(Task[DimpSettings]):
    settings_type = DimpSettings
    tracker = "dimp-18"

    def build_model(self) -> DimpModel:
        if self.settings.model.frozen_backbone is not None:
            raise InputError("DiMP trains its backbone: name it in settings.backbone, not as frozen_backbone")
        model = DimpModel(self.settings.model)
        if self.settings.backbone is not None:
            model.load_backbone(self.settings.backbone)
        return model

    def objective(self, model: DimpModel) -> Objective:
        return Objective(model, dimp_losses)

    def draw(self, rng: Generator) -> PatchClip:
        return sample_patches(rng, self.library, self.settings.model, self.settings.sampling)

    def preview(self, rng: Generator) -> list[Tile]:
        return self.draw(rng).tiles()
