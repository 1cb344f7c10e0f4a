"""Training a template tracker on a frozen backbone in minutes on a CPU, with staged clips."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt

from keepsight.errors import InputError
from keepsight.methods.keepsight.clips import ClipSampling
from keepsight.methods.ostrack.model import OstrackModel
from keepsight.methods.registry import find_entry
from keepsight.methods.templates.clips import TemplateClip, sample_staged
from keepsight.methods.templates.initialisation import borrow, start_as_matcher, start_at_priors
from keepsight.methods.templates.model import TemplateModel
from keepsight.methods.templates.task import TemplateSettings, TemplateTask
from keepsight.methods.templates.two_stream import TwoStreamModel
from keepsight.training.freezing import freeze
from keepsight.weights.checkpoints import read_tensors
from keepsight.weights.exports import weights_file

STARTING_SCENES = 48  # whose features set the start of a two-stream tracker


@dataclass(frozen=True)
class CompactTemplateSettings(TemplateSettings):
    """Attributes:
    scenes: for a two-stream tracker, how many clips are staged. Each is kept in memory as features, 0.23 MB.
    borrow_from: for a one-stream tracker, weights of keepsight-s or of ostrack-s to start near.
    """

    sampling: ClipSampling = field(default_factory=ClipSampling)  # type: ignore[assignment]
    dense: bool = True
    scenes: PositiveInt = 10_000
    borrow_from: str | None = None


class CompactTemplateTask(TemplateTask):
    settings_type = CompactTemplateSettings
    settings: CompactTemplateSettings
    half = True

    def build_model(self) -> TemplateModel:
        model = super().build_model()
        if isinstance(model, TwoStreamModel):
            with torch.random.fork_rng(devices=[]):  # the encoder's own start must not shift the model's
                features = torch.cat([self._scene(number).searches[0] for number in range(STARTING_SCENES)])
            freeze(model.backbone)
            start_as_matcher(model, features.float())
        elif isinstance(model, OstrackModel):
            start_at_priors(model.head)
            if self.settings.borrow_from is not None:
                borrow(model, read_tensors(weights_file(Path(self.settings.borrow_from))))
            model.backbone.requires_grad_(False)
            adapted = model.backbone.blocks[model.config.depth - model.config.adapted_blocks :]
            for name, parameter in adapted.named_parameters():
                parameter.requires_grad_(parameter.ndim == 1 or not name.endswith("weight"))
        else:
            raise InputError(f"{self.settings.tracker} has no compact form")
        return model

    def draw(self, rng: Generator) -> TemplateClip:
        if self._encoder is None:
            return self.draw_pictures(rng)
        clip = self._scene(int(rng.integers(self.settings.scenes)))
        return clip._replace(templates=clip.templates.float(), searches=clip.searches.float())

    def draw_pictures(self, rng: Generator) -> TemplateClip:
        return sample_staged(rng, self.library, self.config, self.settings.sampling)

    @cached_property
    def _scenes(self) -> dict[int, TemplateClip]:
        return {}

    @cached_property
    def _encoder(self) -> TwoStreamModel | None:
        with torch.random.fork_rng(devices=[]):
            model = find_entry(self.settings.tracker).build_model(self.config)
        if not isinstance(model, TwoStreamModel):
            return None
        if (backbone := self.settings.backbone or model.frozen_backbone) is None:
            raise InputError("a compact tracker needs a pretrained backbone")
        model.load_backbone(backbone)
        model.backbone.bfloat16()
        return model.eval()

    @torch.no_grad()
    def _scene(self, number: int) -> TemplateClip:
        assert self._encoder is not None
        if number not in self._scenes:
            clip = self.draw_pictures(np.random.default_rng(number))
            with torch.autocast("cpu", torch.bfloat16):
                templates = self._encoder.features(clip.templates, template=True).bfloat16()
                searches = self._encoder.features(clip.searches, template=False).bfloat16()
            self._scenes[number] = clip._replace(templates=templates, searches=searches)
        return self._scenes[number]
