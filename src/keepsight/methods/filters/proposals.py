"""Boxes near the true one, with the overlaps that ATOM's network learns to predict."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import ArrayLike
from torch import Tensor

from keepsight.arrays import Floats
from keepsight.geometry.boxes import Box, iou

Measure = Literal["iou", "diou"]
DEVIATIONS = (0.01, 0.05, 0.1, 0.2, 0.3)  # of centre and sides, over the root of the true area
MIN_IOU = 0.1
ATTEMPTS = 100


def draw_proposals(rng: Generator, truths: Sequence[Box], count: int, measure: Measure) -> tuple[Tensor, Tensor]:
    """Boxes (truths, count, 4) in whole pixels and their targets (truths, count). Only the targets use `measure`."""
    boxes = np.stack([_boxes_near(rng, truth, count) for truth in truths])
    overlaps = (distance_iou if measure == "diou" else iou)(boxes, np.array(truths)[:, None])
    return torch.tensor(boxes, dtype=torch.float32), torch.tensor(2 * overlaps - 1, dtype=torch.float32)


def _boxes_near(rng: Generator, truth: Box, count: int) -> Floats:
    deviations = math.sqrt(truth.area) * rng.choice(DEVIATIONS, (count, 1))
    boxes, pending = np.tile(np.array(truth, np.float64), (count, 1)), np.arange(count)
    for _ in range(ATTEMPTS):  # a truth too thin for whole pixels stands in for its own proposals
        drawn = rng.normal((*truth.centre, truth.w, truth.h), deviations[pending], (len(pending), 4))
        sides = np.maximum(drawn[:, 2:], 1)
        drawn = np.hstack([drawn[:, :2] - sides / 2, sides]).round()
        near = iou(drawn, truth) > MIN_IOU
        boxes[pending[near]], pending, deviations = drawn[near], pending[~near], 0.9 * deviations
        if not len(pending):
            break
    return boxes


def distance_iou(first: ArrayLike, second: ArrayLike) -> Floats:
    """DIoU of boxes (..., 4): IoU less the squared ratio of their centres' distance to their joint box's diagonal."""
    a, b = np.asarray(first, np.float64), np.asarray(second, np.float64)
    offset = a[..., :2] + a[..., 2:] / 2 - b[..., :2] - b[..., 2:] / 2
    joint = np.maximum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.minimum(a[..., :2], b[..., :2])
    return iou(a, b) - np.square(offset).sum(-1) / np.square(joint).sum(-1)
