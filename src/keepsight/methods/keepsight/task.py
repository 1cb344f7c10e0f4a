"""Training our own tracker on staged clips."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from numpy.random import Generator
from pydantic import Field
from timm.layers import DropPath

from keepsight.export.folder import write_export
from keepsight.geometry.boxes import Box
from keepsight.loading import configured, exported_settings, load_model, tracker_for, weights_path
from keepsight.methods.keepsight.clips import Clip, ClipSampling, sample_clip
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.keepsight.model import KeepsightModel
from keepsight.methods.keepsight.objective import KeepsightObjective
from keepsight.methods.registry import DEFAULT_TRACKER, find_entry
from keepsight.training.data.library import Library
from keepsight.training.preview import Tile
from keepsight.training.task import Task


@dataclass(frozen=True)
class KeepsightSettings:
    tracker: str = DEFAULT_TRACKER  # the name that the export is for
    model: KeepsightConfig = field(default_factory=KeepsightConfig)
    sampling: ClipSampling = field(default_factory=ClipSampling)
    backbone: str | None = None  # a hub name or a file; without one, the backbone starts at random
    pretrained_share: Annotated[float, Field(ge=0, le=1)] = 0.0  # of that backbone, mixed back in after training
    frozen_blocks: int | None = None  # that are not trained, with the patch embedding; by default the solo ones
    drop_path: float = 0.0  # the chance that a sample skips the last block; it falls evenly towards the first
    teacher: str | None = None  # an export of a tracker with the same crops, which the model learns to imitate


class KeepsightTask(Task[KeepsightSettings]):
    settings_type = KeepsightSettings

    def __init__(self, settings: KeepsightSettings, library: Library) -> None:
        super().__init__(settings, library)
        self.tracker = settings.tracker

    def build_model(self) -> KeepsightModel:
        model = KeepsightModel(self.settings.model)
        if self.settings.backbone is not None:
            model.load_backbone(self.settings.backbone)
        blocks, frozen = model.backbone.blocks, self.settings.frozen_blocks
        frozen = model.config.solo_depth if frozen is None else frozen
        model.backbone.requires_grad_(frozen == 0)
        for place, block in enumerate(blocks[frozen:], frozen + 1):
            block.requires_grad_(True)
            block.drop_path = DropPath(self.settings.drop_path * place / len(blocks))
        return model

    def objective(self, model: KeepsightModel) -> KeepsightObjective:
        if self.settings.teacher is None:
            return KeepsightObjective(model)
        entry = find_entry(tracker_for(self.settings.teacher))
        path = weights_path(entry, self.settings.teacher)
        teacher = load_model(entry, configured(entry, exported_settings(entry, path)), path)
        assert isinstance(teacher, KeepsightModel)
        return KeepsightObjective(model, teacher.requires_grad_(False))

    def draw(self, rng: Generator) -> Clip:
        return sample_clip(rng, self.library, self.settings.model, self.settings.sampling)

    def preview(self, rng: Generator) -> list[Tile]:
        clip = self.draw(rng)
        boxes = clip.boxes * self.settings.model.patch / clip.searches.shape[1]
        searches = zip(clip.searches.numpy(), boxes.tolist(), clip.visible, strict=True)
        return [
            *(Tile(image, "recent" if place else "first") for place, image in enumerate(clip.templates.numpy())),
            *(Tile.searched(image, Box.from_xyxy(*box), bool(visible)) for image, box, visible in searches),
        ]

    def save(self, model: KeepsightModel, folder: Path) -> None:
        if self.settings.pretrained_share and self.settings.backbone is not None:
            # Training on little data wears away what the backbone knew. This brings it back (Wortsman et al., 2022).
            for trained, start in zip(
                model.backbone.parameters(), self.build_model().backbone.parameters(), strict=True
            ):
                trained.detach().lerp_(start.detach(), self.settings.pretrained_share)
        write_export(model, folder, name=self.settings.tracker, config=self.settings.model, half=True)
