"""Training a template tracker on a frozen backbone in minutes, with staged clips."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import Tensor, nn

from keepsight.errors import InputError
from keepsight.methods.keepsight.clips import ClipSampling
from keepsight.methods.odtrack.config import OdtrackConfig
from keepsight.methods.ostrack.model import OstrackModel
from keepsight.methods.registry import TRACKERS
from keepsight.methods.templates.clips import TemplateClip, sample_staged
from keepsight.methods.templates.initialisation import borrow, start_as_matcher, start_at_priors
from keepsight.methods.templates.model import TemplateModel
from keepsight.methods.templates.task import TemplateSettings, TemplateTask
from keepsight.methods.templates.two_stream import TwoStreamModel
from keepsight.nn.layers.low_rank import is_base_matrix
from keepsight.training.data.library import Library
from keepsight.training.freezing import freeze
from keepsight.training.reuse import ScenePool
from keepsight.weights.checkpoints import read_tensors
from keepsight.weights.exports import SHIPPED, weights_file
from keepsight.weights.hub import OWN_BACKBONE

STARTING_SCENES = 48  # whose features set the start of a two-stream tracker


@dataclass(frozen=True)
class CompactTemplateSettings(TemplateSettings):
    """Attributes:
    scenes: stage only this many clips, and keep each in memory (0.3 MB) in every process that makes samples.
    borrow_from: for a tracker with low-rank updates, "keepsight-s", "ostrack-s", or a path to weights of either.
    """

    sampling: ClipSampling = field(default_factory=ClipSampling)  # type: ignore[assignment]
    dense: bool = True
    scenes: PositiveInt | None = None
    borrow_from: str | None = None


class CompactTemplateTask(TemplateTask):
    settings_type = CompactTemplateSettings
    settings: CompactTemplateSettings
    half = True

    def __init__(self, settings: CompactTemplateSettings, library: Library) -> None:
        super().__init__(settings, library)
        self.pool = ScenePool(self.draw_pictures, settings.scenes)

    def build_model(self) -> TemplateModel:
        model = super().build_model()
        if isinstance(model, OstrackModel):
            start_at_priors(model.head)
            self._adapt(model, model.backbone.blocks[model.config.depth - model.config.adapted_blocks :])
        elif not isinstance(model, TwoStreamModel):
            raise InputError(f"{self.settings.tracker} has no compact form")
        elif model.config.fusing_blocks:
            self._adapt(model, model.fusing_blocks)
        elif (self.settings.backbone or model.frozen_backbone) is None:
            raise InputError("a compact tracker needs a pretrained backbone")
        else:
            freeze(model.backbone)
            images = [self.draw_pictures(np.random.default_rng(n)).searches[:1] for n in range(STARTING_SCENES)]
            start_as_matcher(model, torch.cat([model.features(image, template=False)[0] for image in images]))
        return model

    def _adapt(self, model: OstrackModel | TwoStreamModel, blocks: nn.Module) -> None:
        """Of the backbone, only the vectors and the low-rank updates of `blocks` are trained."""
        if model.frozen_backbone == OWN_BACKBONE:
            borrow(model, _tensors(OWN_BACKBONE))
        if self.settings.borrow_from is not None:
            borrow(model, _tensors(self.settings.borrow_from))
        model.backbone.requires_grad_(False)
        for name, parameter in blocks.named_parameters():
            parameter.requires_grad_(not is_base_matrix(name))

    def draw(self, rng: Generator) -> TemplateClip:
        """Only ODTrack learns from the order of a clip's search frames. The others get any one of them."""
        clip, count = self.pool.draw(rng), self.config.template_count
        frame = int(rng.integers(len(clip.searches)))
        shown = slice(None) if isinstance(self.config, OdtrackConfig) else slice(frame, frame + 1)
        return TemplateClip(*(part[:count] for part in clip[:3]), *(part[shown] for part in clip[3:]))

    def draw_pictures(self, rng: Generator) -> TemplateClip:
        return sample_staged(rng, self.library, self.config, self.settings.sampling)


def _tensors(source: str) -> dict[str, Tensor]:
    """A tracker's name stands for its shipped weights."""
    return read_tensors(weights_file(SHIPPED / source if source in TRACKERS else Path(source)))
