"""Training our own tracker on staged clips."""

from dataclasses import dataclass, field
from pathlib import Path

from numpy.random import Generator

from keepsight.configs.keepsight import KeepsightConfig
from keepsight.export.folder import write_export
from keepsight.models.keepsight import KeepsightModel
from keepsight.registry import DEFAULT_TRACKER
from keepsight.training.data.clips import Clip, ClipSampling, sample_clip
from keepsight.training.objectives.keepsight import KeepsightObjective
from keepsight.training.tasks import Task
from keepsight.weights.hub import download_tensors


@dataclass(frozen=True)
class KeepsightSettings:
    model: KeepsightConfig = field(default_factory=KeepsightConfig)
    sampling: ClipSampling = field(default_factory=ClipSampling)
    backbone: str | None = None  # a hub name or a file; without one, the backbone starts at random


class KeepsightTask(Task[KeepsightSettings]):
    settings_type = KeepsightSettings

    def build_model(self) -> KeepsightModel:
        model = KeepsightModel(self.settings.model)
        if self.settings.backbone is not None:
            model.backbone.load_pretrained(download_tensors(self.settings.backbone))
        return model

    def objective(self, model: KeepsightModel) -> KeepsightObjective:
        return KeepsightObjective(model)

    def draw(self, rng: Generator) -> Clip:
        return sample_clip(rng, self.library, self.settings.model, self.settings.sampling)

    def save(self, model: KeepsightModel, folder: Path) -> None:
        write_export(model, folder, name=DEFAULT_TRACKER, config=self.settings.model, half=True)


TASK = KeepsightTask
