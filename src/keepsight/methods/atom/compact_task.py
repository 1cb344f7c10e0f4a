"""Training an overlap network in minutes, on small staged views."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import Tensor

from keepsight.geometry.boxes import Box
from keepsight.methods.atom.config import AtomConfig
from keepsight.methods.atom.model import AtomModel
from keepsight.methods.atom.objective import atom_losses
from keepsight.methods.filters.clips import PatchClip
from keepsight.methods.filters.proposals import Measure, draw_proposals
from keepsight.training.data.library import Library
from keepsight.training.data.scenes import Scene, Staging, View
from keepsight.training.preview import Tile
from keepsight.training.reuse import ScenePool
from keepsight.training.task import Objective, Task

VIEWS = 3
CENTRE_JITTER = 10.0  # pixels, enough to put the target anywhere within a cell
SCALE_JITTER = 0.17  # deviation of the log


@dataclass(frozen=True)
class CompactOverlapSettings:
    """Attributes:
    scenes: stage only this many scenes, and keep each in memory (0.23 MB) in every process that makes samples.
    view_size: the middle of a search patch, which is all that proposals reach.
    """

    model: AtomConfig = field(default_factory=AtomConfig)
    measure: Measure = "iou"
    scenes: PositiveInt | None = None
    view_size: PositiveInt = 160
    proposals: PositiveInt = 24
    staging: Staging = field(default_factory=partial(Staging, absent=0.0, occluded=0.12))


class CompactOverlapTask(Task[CompactOverlapSettings]):
    settings_type = CompactOverlapSettings
    tracker = "atom-s"

    def __init__(self, settings: CompactOverlapSettings, library: Library) -> None:
        super().__init__(settings, library)
        self.pool = ScenePool(self._stage, settings.scenes)

    def build_model(self) -> AtomModel:
        model = AtomModel(self.settings.model)
        if model.frozen_backbone is not None:
            model.load_backbone(model.frozen_backbone)
        model.backbone.requires_grad_(False)
        return model

    def objective(self, model: AtomModel) -> Objective:
        return Objective(model, atom_losses)

    def draw(self, rng: Generator) -> PatchClip:
        order = rng.permutation(VIEWS).tolist()
        patches, boxes = (part[order] for part in self.pool.draw(rng))
        tested = [Box(*box) for box in boxes[1:].tolist()]
        return PatchClip(patches, boxes, *draw_proposals(rng, tested, self.settings.proposals, self.settings.measure))

    def preview(self, rng: Generator) -> list[Tile]:
        return [Tile.searched(view.image, view.box, view.visible) for view in self._views(rng)]

    def _stage(self, rng: Generator) -> tuple[Tensor, Tensor]:
        """The views' pixels, and their boxes in pixels."""
        views, size = self._views(rng), self.settings.view_size
        boxes = [view.box.placed_in(Box(0, 0, size, size)) for view in views]
        return torch.from_numpy(np.stack([view.image for view in views])), torch.tensor(boxes, dtype=torch.float32)

    def _views(self, rng: Generator) -> list[View]:
        scene, size = Scene(rng, self.library, self.settings.staging, VIEWS), self.settings.view_size
        return [scene.view(frame, partial(self._aim, rng), size, searched=True) for frame in range(VIEWS)]

    def _aim(self, rng: Generator, box: Box) -> Box:
        config = self.settings.model
        pixel = config.search_factor * math.sqrt(box.area) * math.exp(rng.normal(0, SCALE_JITTER)) / config.search_size
        side = pixel * self.settings.view_size
        x, y = box.centre + pixel * rng.uniform(-CENTRE_JITTER, CENTRE_JITTER, 2)
        return Box.from_centre(x, y, side, side)
