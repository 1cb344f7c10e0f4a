"""Training ToMP as its paper does."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from keepsight.configs.validation import changed
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.methods.filters.clips import PatchSampling, cut_patches
from keepsight.methods.registry import find_entry
from keepsight.methods.tomp.config import TompConfig
from keepsight.methods.tomp.model import TompModel
from keepsight.methods.tomp.objective import TompClip, tomp_losses
from keepsight.training.data.library import Library
from keepsight.training.freezing import freeze
from keepsight.training.preview import Tile
from keepsight.training.task import Objective, Task


@dataclass(frozen=True)
class TompSettings:
    tracker: str = "tomp-50"
    model: dict[str, Any] = field(default_factory=dict)  # changes to that tracker's config
    sampling: PatchSampling = field(default_factory=partial(PatchSampling, frames=2, gap=200))
    backbone: str | None = None  # a hub name or a file; without one, it is random or from the recipe's `start_from`


class TompTask(Task[TompSettings]):
    settings_type = TompSettings

    def __init__(self, settings: TompSettings, library: Library) -> None:
        super().__init__(settings, library)
        if not isinstance(config := find_entry(settings.tracker).config, TompConfig):
            raise InputError("settings.tracker must name a form of ToMP")
        self.tracker, self.config = settings.tracker, changed(config, settings.model, "settings.model.")

    def build_model(self) -> TompModel:
        model = TompModel(self.config)
        if self.settings.backbone is not None:
            model.load_backbone(self.settings.backbone)
            torch.nn.init.normal_(model.search_code)
        freeze(model.backbone)
        model.backbone.layer3.requires_grad_(True)  # its statistics stay as they are
        return model

    def objective(self, model: TompModel) -> Objective:
        return Objective(model, tomp_losses)

    def draw(self, rng: Generator) -> TompClip:
        patches, boxes = cut_patches(rng, self.library, self.config, self.settings.sampling, tests=1)
        for place in np.flatnonzero(rng.random(len(boxes)) < 0.5):
            box = boxes[place]
            patches[place] = patches[place][:, ::-1]
            boxes[place] = box._replace(x=self.config.search_size - box.x - box.w)
        return TompClip(torch.from_numpy(np.stack(patches)), torch.tensor(boxes, dtype=torch.float32))

    def preview(self, rng: Generator) -> list[Tile]:
        patches, boxes = self.draw(rng)
        labels = ["memory"] * (len(boxes) - 1) + ["search"]
        shares = (Box(*box) for box in (boxes / self.config.search_size).tolist())
        return [Tile(*parts) for parts in zip(patches.numpy(), labels, shares, strict=True)]
