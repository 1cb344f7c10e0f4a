"""Batches of staged clips for our own tracker: a first template, recent ones and the search frames after them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box, cell_coverage
from keepsight.geometry.windows import window_around
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.training.data.library import Library
from keepsight.training.data.scenes import Focus, Scene, Staging


@dataclass(frozen=True)
class ClipSampling:
    searches: int = 2
    search_cells: int | None = None  # showing only this many cells a side of the search window makes a step cheaper
    stale_template: float = 0.25  # probability that a recent template is still the first one
    drifted_template: float = 0.35  # that the edges of its box are far off
    strayed_template: float = 0.1  # that its box is beside the target
    merged_template: float = 0.0  # that it takes in a neighbour, or grows from a part to the whole
    switched_template: float = 0.0  # that it is on another object
    decoyed: float = 0.0  # that a search window is aimed at another object, with or without the target in it
    centred: float = 0.0  # that the target is near the middle of a search frame, as it mostly is in a video
    widened: float = 0.0  # that the search window is much too large, as for a lost target
    looseness: float = 0.06  # deviation of the log ratio between a clip's boxes and the tightest ones
    staging: Staging = field(default_factory=Staging)


class Clip(NamedTuple):
    """One sample, or a batch of them with one more leading axis."""

    templates: Tensor  # (templates, size, size, 3) bytes
    coverage: Tensor  # (templates, cells)
    recent: Tensor  # (templates, 1): 0 for the first and for copies of it, else 1
    searches: Tensor  # (searches, size, size, 3) bytes
    boxes: Tensor  # (searches, 4): left, top, right, bottom in cells
    visible: Tensor  # (searches,) bool
    masks: Tensor  # (searches, m, m): the target's share of each part of a cell, or -1 where only its box is known
    edge_weights: Tensor  # (searches,)


def sample_clip(rng: Generator, library: Library, config: KeepsightConfig, sampling: ClipSampling) -> Clip:
    count = 1 + config.recent_templates
    scene = Scene(rng, library, sampling.staging, frames=count + sampling.searches)
    # People draw boxes more or less tightly, and the tracker should keep to the first box's tightness.
    size_ratio = np.exp(rng.normal(0.25, 1, 2) * sampling.looseness * (rng.random() < 0.6))

    def template(frame: int, mistake: Callable[[Box], Box], focus: Focus = "target") -> tuple[Image, Floats]:
        believed: list[Box] = []

        def aim(box: Box) -> Box:
            mistaken = mistake(box.scaled(*size_ratio))
            window = window_around(mistaken, config.template_factor)
            believed.append(mistaken.relative_to(window))
            return window

        image = scene.view(frame, aim, config.template_size, searched=False, focus=focus).image
        return image, cell_coverage(believed[0], config.template_cells).ravel()

    def recent(frame: int, focus: Focus) -> tuple[Image, Floats]:
        if rng.random() < sampling.stale_template:
            return first
        return template(frame, partial(_as_tracked, rng, sampling) if focus == "target" else slightly, focus)

    slightly = partial(_jittered, rng, shift=0.08, scale=0.08, aspect=0.08)
    first = template(0, partial(_jittered, rng, shift=0.02, scale=0.02, aspect=0.02))
    # A tracker keeps to a mistake of identity, so all the templates from some frame on have it.
    chance, onset = rng.random(), rng.integers(1, count)
    mistake: Focus = "both" if chance < sampling.merged_template else "neighbour"
    if chance >= sampling.merged_template + sampling.switched_template:
        mistake = "target"
    recents = [recent(frame, mistake if frame >= onset else "target") for frame in range(1, count)]
    templates = [first] * count if rng.random() < sampling.stale_template else [first, *recents]

    cells = min(sampling.search_cells or config.search_cells, config.search_cells)
    aim_search = partial(_search_window, rng, config.narrow_factor, cells / config.search_cells, sampling)
    views = []
    for frame in range(count, count + sampling.searches):
        focus: Focus = "neighbour" if rng.random() < sampling.decoyed else "target"
        focus = mistake if rng.random() < 0.5 and mistake != "target" else focus
        views.append(scene.view(frame, aim_search, cells * config.patch, searched=True, focus=focus))
    return Clip(
        torch.from_numpy(np.stack([image for image, _ in templates])),
        torch.from_numpy(np.stack([coverage for _, coverage in templates])).float(),
        torch.tensor([[float(each is not first)] for each in templates]),
        torch.from_numpy(np.stack([view.image for view in views])),
        cells * torch.tensor([view.box.scaled(*size_ratio).xyxy for view in views], dtype=torch.float32),
        torch.tensor([view.visible for view in views]),
        torch.stack([_mask_label(view.mask, cells * config.mask_parts) for view in views]),
        torch.full((len(views),), scene.edge_weight),
    )


def _as_tracked(rng: Generator, sampling: ClipSampling, box: Box) -> Box:
    """A box with a tracker's mistakes. A network that never sees them copies them, and they add up over a video."""
    chance = rng.random()
    if chance < sampling.strayed_template:
        angle = rng.uniform(0, 2 * np.pi)
        centre = box.centre + rng.uniform(0.8, 1.6) * np.sqrt(box.area) * np.array([np.cos(angle), np.sin(angle)])
        return _jittered(rng, Box.at(centre, box.w, box.h), shift=0, scale=0.2, aspect=0.2)
    if chance < sampling.strayed_template + sampling.drifted_template:
        # As often too large as too small: a network that mostly sees one mistake learns to make the other.
        left, top, right, bottom = 0.5 - 0.5 * np.exp(rng.normal(0, 0.3, 4) + rng.normal(0, 0.15)).clip(0.3, 2.6)
        return Box.from_xyxy(left, top, 1 - right, 1 - bottom).placed_in(box)
    error = rng.choice([0.04, 0.12])
    return _jittered(rng, box, shift=error, scale=error, aspect=error)


def _mask_label(mask: Image | None, side: int) -> Tensor:
    if mask is None:
        return torch.full((side, side), -1.0)
    return torch.from_numpy(cv2.resize(mask, (side, side), interpolation=cv2.INTER_AREA)) / 255


def _jittered(rng: Generator, box: Box, *, shift: float, scale: float, aspect: float) -> Box:
    size, stretch = np.exp(rng.normal(0, (scale, aspect / 2)))
    centre = box.centre + rng.normal(0, shift / 2, 2) * (box.w, box.h)
    return Box.at(centre, box.w * size * stretch, box.h * size / stretch)


def _search_window(rng: Generator, factor: float, share: float, sampling: ClipSampling, box: Box) -> Box:
    if sampling.widened > 0 and rng.random() < sampling.widened:
        factor *= rng.uniform(1.25, 2.0)
    if rng.random() < sampling.centred:
        return window_around(_jittered(rng, box, shift=0.5, scale=0.13, aspect=0.1), factor).scaled(share, share)
    previous = _jittered(rng, box, shift=0, scale=rng.choice([0.15, 0.35], p=[0.65, 0.35]), aspect=0.1)
    window = window_around(previous, factor).scaled(share, share)
    room = np.maximum(np.subtract(window[2:], np.multiply(box[2:], 0.8)), np.multiply(window[2:], 0.2)) / 2
    return Box.at(window.centre + rng.uniform(-1, 1, 2) * room, window.w, window.h)
