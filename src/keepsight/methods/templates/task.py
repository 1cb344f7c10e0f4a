"""Training any of the published template trackers."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

from numpy.random import Generator
from pydantic import NonNegativeInt
from torch import nn

from keepsight.configs.validation import changed
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.methods.registry import find_entry
from keepsight.methods.templates.clips import PaperSampling, TemplateClip, sample_as_published
from keepsight.methods.templates.config import TemplateConfig
from keepsight.methods.templates.model import TemplateModel
from keepsight.methods.templates.objective import Stage, TemplateObjective
from keepsight.training.data.library import Library
from keepsight.training.freezing import freeze, freeze_batch_norms
from keepsight.training.preview import Tile
from keepsight.training.task import Task


@dataclass(frozen=True)
class TemplateSettings:
    """Attributes:
    tracker: its name in the registry.
    model: changes to that tracker's config.
    backbone: a hub name or a file. Without one, the backbone starts at random or from the recipe's `start_from`.
    stage: "score" trains the score head alone, and "boxes" all the rest.
    frozen: names of parts that stay as they are.
    frozen_norms: names of parts whose BatchNorms stay as they are.
    elimination: the shares of the run between which OSTrack's keep ratio falls from 1 to its own.
    dense: also supervise the head's maps directly, which learns faster than the papers' loss on one box.
    token_passes: before a clip, ODTrack's token passes through up to this many of its frames, without gradient. In
        a video it has passed through hundreds, and a network that knows only a fresh token misreads such a one.
    """

    tracker: str
    model: dict[str, Any] = field(default_factory=dict)
    backbone: str | None = None
    sampling: PaperSampling = field(default_factory=PaperSampling)
    stage: Stage = "boxes"
    frozen: tuple[str, ...] = ()
    frozen_norms: tuple[str, ...] = ()
    elimination: tuple[float, float] = (20 / 300, 100 / 300)
    dense: bool = False
    token_passes: NonNegativeInt = 0


class TemplateTask(Task[TemplateSettings]):
    settings_type: ClassVar[type] = TemplateSettings

    def __init__(self, settings: TemplateSettings, library: Library) -> None:
        super().__init__(settings, library)
        self.tracker = settings.tracker
        self.config = _changed(find_entry(settings.tracker).config, settings.model)

    def build_model(self) -> TemplateModel:
        settings, model = self.settings, find_entry(self.settings.tracker).build_model(self.config)
        if backbone := settings.backbone or model.frozen_backbone:
            model.load_backbone(backbone)
        score_head = getattr(model, "score_head", None)
        if score_head is None and settings.stage != "boxes":
            raise InputError(f'{settings.tracker} has no score head, so its only stage is "boxes"')
        if settings.stage == "score":
            model.eval().requires_grad_(False).score_head.requires_grad_(True)
        elif settings.stage == "boxes" and score_head is not None:
            freeze(score_head)
        for name in settings.frozen:
            freeze(_part(model, name))
        for name in settings.frozen_norms:
            freeze_batch_norms(_part(model, name))
        for key in set(model.downloaded_keys()) & dict(model.named_parameters()).keys():
            model.get_parameter(key).requires_grad_(False)
        return model

    def objective(self, model: TemplateModel) -> TemplateObjective:
        settings = self.settings
        return TemplateObjective(model, settings.stage, settings.dense, self.keep_ratio, settings.token_passes)

    def keep_ratio(self) -> float:
        """A half cosine from 1 down to the config's."""
        begin, end = self.settings.elimination
        fallen = min(max((self.progress - begin) / max(end - begin, 1e-9), 0), 1)
        return 1 - (1 - getattr(self.config, "keep_ratio", 1)) * (1 - math.cos(math.pi * fallen)) / 2

    def draw(self, rng: Generator) -> TemplateClip:
        return self.draw_pictures(rng)

    def draw_pictures(self, rng: Generator) -> TemplateClip:
        return sample_as_published(rng, self.library, self.config, self.settings.sampling)

    def preview(self, rng: Generator) -> list[Tile]:
        clip = self.draw_pictures(rng)
        searches = zip(clip.searches.numpy(), clip.boxes.tolist(), clip.visible, strict=True)
        return [
            *(Tile(image, "template") for image in clip.templates[: self.config.template_count].numpy()),
            *(Tile.searched(image, Box.from_xyxy(*box), bool(visible)) for image, box, visible in searches),
        ]


def _changed(config: Any, changes: dict[str, Any]) -> TemplateConfig:
    if not isinstance(config, TemplateConfig):
        raise InputError("settings.tracker must name one of the published template trackers")
    return changed(config, changes, "settings.model.")


def _part(model: nn.Module, name: str) -> nn.Module:
    try:
        return model.get_submodule(name)
    except AttributeError as error:
        raise InputError(f"the model has no part named {name}") from error
