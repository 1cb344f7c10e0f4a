"""Samples for the segmenter: a crop around an object, a box with a tracker's errors, and the object's mask."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from keepsight.arrays import Image
from keepsight.configs.segmenter import SegmenterConfig
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.segmentation.light import box_channel, crop_window
from keepsight.training.data.instances import Instance
from keepsight.training.data.library import Library
from keepsight.training.data.photometry import Camera, random_colours
from keepsight.training.data.warps import Warp, random_linear


@dataclass(frozen=True)
class MaskSampling:
    edge_errors: tuple[float, ...] = (0.02, 0.06, 0.1, 0.15)  # deviations of a box's edges, as shares of its sides
    pasted: float = 0.2  # probability that the object is cut out and put on another picture
    occluded: float = 0.15  # that another object covers a part of it
    fenced: float = 0.1  # that it is seen through poles


class MaskCrop(NamedTuple):
    """One sample, or a batch of them with one more leading axis."""

    image: Tensor  # (size, size, 3) bytes
    inside: Tensor  # (cells, cells), each cell's share in the box
    truth: Tensor  # (size / 2, size / 2), each pixel's share on the object


def sample_mask_crop(rng: Generator, library: Library, config: SegmenterConfig, sampling: MaskSampling) -> MaskCrop:
    instance, size = _masked_instance(rng, library), config.size
    assert instance.alpha is not None
    turn = rng.choice([0.1, 0.35, 1.5], p=[0.5, 0.3, 0.2])
    pose = random_linear(rng, turn=turn, stretch=0.1, mirror=0.5)
    warp = Warp.random(rng, instance.outline, pose, rng.choice([0.0, 0.03]))
    true_box = Box.around(warp.points(instance.outline))
    errors = np.clip(rng.normal(0, rng.choice(sampling.edge_errors), 4), -0.3, 0.3)
    box = Box.from_xyxy(*(true_box.xyxy + errors * (true_box[2:] * 2)))
    window = crop_window(box, config)

    image, alpha = warp.draw(instance.picture, window, size), warp.draw_matte(instance.alpha, window, size)
    if rng.random() < sampling.pasted:
        image = _mixed(image, _clutter(rng, library, window, size), alpha)
    if rng.random() < sampling.occluded:
        layer, cover = _occluder(rng, library, window, size)
        image, alpha = _mixed(layer, image, cover), cv2.subtract(alpha, cover)
    if rng.random() < sampling.fenced:
        cover = _poles(rng, size)
        image, alpha = _mixed(_clutter(rng, library, window, size), image, cover), cv2.subtract(alpha, cover)
    image = Camera.random(rng, math.sqrt(Box.around(instance.outline).area)).shoot(rng, image)
    truth = cv2.resize(alpha, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return MaskCrop(*map(torch.from_numpy, (image, box_channel(box, window, config), truth)))


def _masked_instance(rng: Generator, library: Library) -> Instance:
    """Drawn by the sources' weights, but for objects that have only a box: any with a mask stands in for those."""
    if not library.has_masks:
        raise InputError("the segmenter needs objects with masks among the training data")
    _, (instance, _) = library.clip(rng, 2)
    return instance if instance.alpha is not None else library.cutout(rng)


def _clutter(rng: Generator, library: Library, window: Box, size: int) -> Image:
    """The surroundings of another object."""
    other = library.cutout(rng)
    warp = Warp.random(rng, other.outline, random_linear(rng, turn=0.2, stretch=0.1, mirror=0.5), 0)
    return warp.moved(rng.normal(0, 1.5, 2), rng.uniform(1, 2)).draw(other.picture, window, size, reflect=True)


def _occluder(rng: Generator, library: Library, window: Box, size: int) -> tuple[Image, Image]:
    other, angle = library.cutout(rng), rng.uniform(0, 2 * math.pi)
    assert other.alpha is not None
    place = rng.uniform(0.3, 0.55) * np.array([window.w * math.cos(angle), window.h * math.sin(angle)])
    warp = Warp.random(rng, other.outline, random_linear(rng, turn=0.3, stretch=0.1, mirror=0.5), 0)
    warp = warp.moved(window.centre + place, rng.uniform(0.4, 1.0))
    layer = cv2.transform(warp.draw(other.picture, window, size, reflect=True), random_colours(rng, 0.2))
    return layer, warp.draw_matte(other.alpha, window, size)


def _poles(rng: Generator, size: int) -> Image:
    cover, slant = np.zeros((size, size), np.uint8), int(rng.normal(0, 0.1 * size))
    for x in rng.integers(size, size=rng.integers(1, 4)).tolist():
        cv2.line(cover, (x - slant, 0), (x + slant, size), (255,), 1 + int(size * rng.uniform(0.02, 0.1)), cv2.LINE_AA)
    return cover.T.copy() if rng.random() < 0.25 else cover


def _mixed(front: Image, back: Image, alpha: Image) -> Image:
    weight = alpha.astype(np.float32) / 255
    return cv2.blendLinear(front, back, weight, 1 - weight)
