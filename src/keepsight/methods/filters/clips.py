"""The training samples of the ATOM, DiMP and ToMP papers: jittered patches from nearby frames, or from a still."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import Tensor

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.patches import cut_patch
from keepsight.methods.filters.config import PatchConfig
from keepsight.methods.filters.proposals import Measure, draw_proposals
from keepsight.training.data.instances import Instance, decode
from keepsight.training.data.library import Library
from keepsight.training.data.photometry import grey_and_brightness
from keepsight.training.preview import Tile


@dataclass(frozen=True)
class PatchSampling:
    """A jitter is the range of the centre, over the root of the area, and the deviation of each side's log."""

    frames: PositiveInt = 1  # of each kind: references, and the later test frames
    gap: PositiveInt = 50  # in frames that show the target
    reference_jitter: tuple[float, float] = (0.0, 0.0)
    test_jitter: tuple[float, float] = (4.5, 0.5)
    proposals: PositiveInt = 16
    measure: Measure = "iou"


class PatchClip(NamedTuple):
    """The references, then as many test frames. A batch has one more leading axis."""

    patches: Tensor  # (2 * frames, size, size, 3) bytes
    boxes: Tensor  # (2 * frames, 4)
    proposals: Tensor  # (frames, count, 4), for the test frames
    targets: Tensor  # (frames, count)

    def tiles(self) -> list[Tile]:
        labels = ["reference"] * len(self.targets) + ["test"] * len(self.targets)
        boxes = [Box(*box) for box in (self.boxes / self.patches.shape[1]).tolist()]
        return [Tile(*parts) for parts in zip(self.patches.numpy(), labels, boxes, strict=True)]


def sample_patches(rng: Generator, library: Library, config: PatchConfig, sampling: PatchSampling) -> PatchClip:
    patches, boxes = cut_patches(rng, library, config, sampling, tests=sampling.frames)
    return PatchClip(
        torch.from_numpy(np.stack(patches)),
        torch.tensor(boxes, dtype=torch.float32),
        *draw_proposals(rng, boxes[sampling.frames :], sampling.proposals, sampling.measure),
    )


def cut_patches(
    rng: Generator, library: Library, config: PatchConfig, sampling: PatchSampling, *, tests: int
) -> tuple[list[Image], list[Box]]:
    """The references and then `tests` later frames, with their boxes in pixels."""
    frames = sampling.frames
    subject, (usable, _) = library.clip(rng, 2)
    last = len(subject.annotations) - 1
    base = int(rng.integers(max(1, last)))
    earlier = rng.integers(max(0, base - sampling.gap), max(1, base), frames - 1)
    later = rng.integers(min(base + 1, last), min(base + sampling.gap, last), tests, endpoint=True)
    instances = [decode(subject.annotations[index]) or usable for index in (base, *earlier, *later)]
    jitters = [sampling.reference_jitter] * frames + [sampling.test_jitter] * tests
    cut = [_jittered_patch(rng, instance, jitter, config) for instance, jitter in zip(instances, jitters, strict=True)]
    return grey_and_brightness(rng, [patch for patch, _ in cut]), [box for _, box in cut]


def _jittered_patch(
    rng: Generator, instance: Instance, jitter: tuple[float, float], config: PatchConfig
) -> tuple[Floats, Box]:
    box, size = Box.around(instance.outline), config.search_size
    root_area = math.sqrt(box.area * math.exp(rng.normal(0, jitter[1], 2).sum()))
    point = box.centre + jitter[0] * root_area * rng.uniform(-0.5, 0.5, 2)
    patch = cut_patch(instance.picture[0], point, config.search_factor * root_area, size, inside=config.patches_inside)
    return patch.pixels, box.relative_to(Box.from_xyxy(*patch.low, *patch.high)).placed_in(Box(0, 0, size, size))
