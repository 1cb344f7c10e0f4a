"""Training an overlap network in minutes on a CPU: small staged views, each of which passes the backbone only once."""

import math
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import Tensor

from keepsight.geometry.boxes import Box
from keepsight.methods.atom.config import AtomConfig
from keepsight.methods.atom.model import AtomModel
from keepsight.methods.atom.objective import OverlapObjective, OverlapSample
from keepsight.methods.filters.proposals import Measure, draw_proposals
from keepsight.training.data.library import Library
from keepsight.training.data.scenes import Scene, Staging, View
from keepsight.training.preview import Tile
from keepsight.training.task import Task

VIEWS = 3
CENTRE_JITTER = 10.0  # pixels, enough to put the target anywhere within a cell
SCALE_JITTER = 0.17  # deviation of the log


@dataclass(frozen=True)
class CompactOverlapSettings:
    model: AtomConfig = field(default_factory=AtomConfig)
    measure: Measure = "iou"
    scenes: PositiveInt = 5000  # kept in memory as features, 0.46 MB each at the default size
    view_size: PositiveInt = 160  # the middle of a search patch, which is all that proposals reach
    proposals: PositiveInt = 24
    staging: Staging = field(default_factory=partial(Staging, absent=0.0, occluded=0.12))


class EncodedScene(NamedTuple):
    fine: Tensor  # (views, rows, columns, channels)
    coarse: Tensor
    boxes: list[Box]  # in pixels of the views


class CompactOverlapTask(Task[CompactOverlapSettings]):
    settings_type = CompactOverlapSettings
    tracker = "atom-s"

    def __init__(self, settings: CompactOverlapSettings, library: Library) -> None:
        super().__init__(settings, library)
        self._scenes: dict[int, EncodedScene] = {}
        self._encoder = AtomModel(settings.model).eval()
        if settings.model.frozen_backbone is not None:
            self._encoder.load_backbone(settings.model.frozen_backbone)
        self._backbone_state = deepcopy(self._encoder.backbone.state_dict())
        self._encoder.backbone.bfloat16().to(memory_format=torch.channels_last)

    def build_model(self) -> AtomModel:
        model = AtomModel(self.settings.model)
        model.backbone.load_state_dict(self._backbone_state)
        model.backbone.requires_grad_(False)
        return model

    def objective(self, model: AtomModel) -> OverlapObjective:
        return OverlapObjective(model)

    def draw(self, rng: Generator) -> OverlapSample:
        number = int(rng.integers(self.settings.scenes))
        if number not in self._scenes:
            self._scenes[number] = self._encode_scene(number)
        scene, order = self._scenes[number], rng.permutation(VIEWS).tolist()
        reference, *tests = (scene.boxes[view] for view in order)
        proposals, targets = draw_proposals(rng, tests, self.settings.proposals, self.settings.measure)
        return OverlapSample(scene.fine[order], scene.coarse[order], torch.tensor(reference), proposals, targets)

    def preview(self, rng: Generator) -> list[Tile]:
        return [Tile.searched(view.image, view.box, view.visible) for view in self._views(rng)]

    def _views(self, rng: Generator) -> list[View]:
        scene, size = Scene(rng, self.library, self.settings.staging, VIEWS), self.settings.view_size
        return [scene.view(frame, partial(self._aim, rng), size, searched=True) for frame in range(VIEWS)]

    @torch.no_grad()
    def _encode_scene(self, number: int) -> EncodedScene:
        views, size = self._views(np.random.default_rng(number)), self.settings.view_size
        pixels = self._encoder.normalise(torch.from_numpy(np.stack([view.image for view in views])))
        fine, coarse = (level.permute(0, 2, 3, 1) for level in self._encoder.backbone(pixels.bfloat16()))
        return EncodedScene(fine, coarse, [view.box.placed_in(Box(0, 0, size, size)) for view in views])

    def _aim(self, rng: Generator, box: Box) -> Box:
        config = self.settings.model
        pixel = config.search_factor * math.sqrt(box.area) * math.exp(rng.normal(0, SCALE_JITTER)) / config.search_size
        side = pixel * self.settings.view_size
        x, y = box.centre + pixel * rng.uniform(-CENTRE_JITTER, CENTRE_JITTER, 2)
        return Box.from_centre(x, y, side, side)
