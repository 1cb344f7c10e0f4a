"""Training our own tracker on staged clips."""

from dataclasses import dataclass, field
from pathlib import Path

from numpy.random import Generator

from keepsight.export.folder import write_export
from keepsight.geometry.boxes import Box
from keepsight.methods.keepsight.clips import Clip, ClipSampling, sample_clip
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.keepsight.model import KeepsightModel
from keepsight.methods.keepsight.objective import KeepsightObjective
from keepsight.methods.registry import DEFAULT_TRACKER
from keepsight.training.preview import Tile
from keepsight.training.task import Task


@dataclass(frozen=True)
class KeepsightSettings:
    model: KeepsightConfig = field(default_factory=KeepsightConfig)
    sampling: ClipSampling = field(default_factory=ClipSampling)
    backbone: str | None = None  # a hub name or a file; without one, the backbone starts at random


class KeepsightTask(Task[KeepsightSettings]):
    settings_type = KeepsightSettings
    tracker = DEFAULT_TRACKER

    def build_model(self) -> KeepsightModel:
        model = KeepsightModel(self.settings.model)
        if self.settings.backbone is not None:
            model.load_backbone(self.settings.backbone)
        return model

    def objective(self, model: KeepsightModel) -> KeepsightObjective:
        return KeepsightObjective(model)

    def draw(self, rng: Generator) -> Clip:
        return sample_clip(rng, self.library, self.settings.model, self.settings.sampling)

    def preview(self, rng: Generator) -> list[Tile]:
        clip = self.draw(rng)
        boxes = clip.boxes * self.settings.model.patch / clip.searches.shape[1]
        searches = zip(clip.searches.numpy(), boxes.tolist(), clip.visible, strict=True)
        return [
            *(Tile(*pair) for pair in zip(clip.templates.numpy(), ("first", "recent"), strict=True)),
            *(Tile.searched(image, Box.from_xyxy(*box), bool(visible)) for image, box, visible in searches),
        ]

    def save(self, model: KeepsightModel, folder: Path) -> None:
        write_export(model, folder, name=DEFAULT_TRACKER, config=self.settings.model, half=True)
