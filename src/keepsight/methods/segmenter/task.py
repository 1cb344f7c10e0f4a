"""Training our light segmenter on crops around objects that have masks."""

from dataclasses import dataclass, field
from pathlib import Path

from numpy.random import Generator

from keepsight.configs.segmenter import SegmenterConfig
from keepsight.export.folder import write_export
from keepsight.geometry.boxes import Box
from keepsight.methods.segmenter.crops import MaskCrop, MaskSampling, sample_mask_crop
from keepsight.methods.segmenter.model import SegmenterModel
from keepsight.methods.segmenter.objective import segmenter_losses
from keepsight.training.preview import Tile
from keepsight.training.task import Objective, Task


@dataclass(frozen=True)
class SegmenterSettings:
    model: SegmenterConfig = field(default_factory=SegmenterConfig)
    sampling: MaskSampling = field(default_factory=MaskSampling)
    backbone: str | None = None  # a hub name or a file; without one, the backbone starts at random


class SegmenterTask(Task[SegmenterSettings]):
    settings_type = SegmenterSettings

    def build_model(self) -> SegmenterModel:
        model = SegmenterModel(self.settings.model)
        if self.settings.backbone is not None:
            model.load_backbone(self.settings.backbone)
        return model

    def objective(self, model: SegmenterModel) -> Objective:
        return Objective(model, segmenter_losses)

    def draw(self, rng: Generator) -> MaskCrop:
        return sample_mask_crop(rng, self.library, self.settings.model, self.settings.sampling)

    def preview(self, rng: Generator) -> list[Tile]:
        crop = self.draw(rng)
        across, down = (crop.inside.amax(axis).numpy() for axis in (0, 1))
        shown = Box.from_centre(0.5, 0.5, across.mean(), down.mean())  # a crop is centred on its box
        return [Tile(crop.image.numpy(), "object", shown, crop.truth.numpy() > 0.5)]

    def save(self, model: SegmenterModel, folder: Path) -> None:
        write_export(model, folder, name="segmenter", config=self.settings.model, half=True)
