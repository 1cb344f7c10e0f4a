"""Batches of staged clips for our own tracker: a first template, a recent one and the search frames after it."""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from keepsight.arrays import Image
from keepsight.configs.keepsight import KeepsightConfig
from keepsight.geometry.boxes import Box, cell_coverage
from keepsight.geometry.windows import window_around
from keepsight.training.data.library import Library
from keepsight.training.data.scenes import Scene, Staging


@dataclass(frozen=True)
class ClipSampling:
    searches: int = 2
    search_cells: int | None = None  # showing only this many cells a side of the search window makes a step cheaper
    stale_template: float = 0.25  # probability that the recent template is still the first one
    staging: Staging = field(default_factory=Staging)


class Clip(NamedTuple):
    """One sample, or a batch of them with one more leading axis."""

    templates: Tensor  # (2, size, size, 3) bytes
    coverage: Tensor  # (2, cells)
    searches: Tensor  # (searches, size, size, 3) bytes
    boxes: Tensor  # (searches, 4): left, top, right, bottom in cells
    visible: Tensor  # (searches,) bool
    masks: Tensor  # (searches, m, m): the target's share of each part of a cell, or -1 where only its box is known


def sample_clip(rng: Generator, library: Library, config: KeepsightConfig, sampling: ClipSampling) -> Clip:
    scene = Scene(rng, library, sampling.staging, frames=2 + sampling.searches)
    templates, coverage = [], []
    for frame, error in enumerate((0.02, rng.choice([0.04, 0.12]))):
        believed: list[Box] = []

        def aim(box: Box, error: float = error, believed: list[Box] = believed) -> Box:
            mistaken = _jittered(rng, box, shift=error, scale=error, aspect=error)
            window = window_around(mistaken, config.template_factor)
            believed.append(mistaken.relative_to(window))
            return window

        templates.append(scene.view(frame, aim, config.template_size, searched=False).image)
        coverage.append(cell_coverage(believed[0], config.template_cells).ravel())
    if rng.random() < sampling.stale_template:
        templates[1], coverage[1] = templates[0], coverage[0]

    cells = sampling.search_cells or config.search_cells
    aim_search = partial(_search_window, rng, config.search_factor, cells / config.search_cells)
    views = [scene.view(2 + n, aim_search, cells * config.patch, searched=True) for n in range(sampling.searches)]
    return Clip(
        torch.from_numpy(np.stack(templates)),
        torch.from_numpy(np.stack(coverage)).float(),
        torch.from_numpy(np.stack([view.image for view in views])),
        cells * torch.tensor([view.box.xyxy for view in views], dtype=torch.float32),
        torch.tensor([view.visible for view in views]),
        torch.stack([_mask_label(view.mask, cells * config.mask_parts) for view in views]),
    )


def _mask_label(mask: Image | None, side: int) -> Tensor:
    if mask is None:
        return torch.full((side, side), -1.0)
    return torch.from_numpy(cv2.resize(mask, (side, side), interpolation=cv2.INTER_AREA)) / 255


def _jittered(rng: Generator, box: Box, *, shift: float, scale: float, aspect: float) -> Box:
    size, stretch = np.exp(rng.normal(0, (scale, aspect / 2)))
    centre = box.centre + rng.normal(0, shift / 2, 2) * (box.w, box.h)
    return Box.from_centre(*centre, box.w * size * stretch, box.h * size / stretch)


def _search_window(rng: Generator, factor: float, share: float, box: Box) -> Box:
    previous = _jittered(rng, box, shift=0, scale=rng.choice([0.15, 0.35], p=[0.65, 0.35]), aspect=0.1)
    window = window_around(previous, factor).scaled(share, share)
    room = np.maximum(np.subtract(window[2:], np.multiply(box[2:], 0.8)), np.multiply(window[2:], 0.2)) / 2
    return Box.from_centre(*(window.centre + rng.uniform(-1, 1, 2) * room), window.w, window.h)
