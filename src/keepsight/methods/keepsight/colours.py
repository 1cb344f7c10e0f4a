"""Histograms of colour. The network's backbone was pretrained to disregard colour, so they tell what it misses."""

import cv2
import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import cell_coverage
from keepsight.methods.decoding import sigmoid
from keepsight.methods.keepsight.search import Detection

SCENE_LEVELS, SCENE_ROWS = 6, 48
TARGET_LEVELS = 4  # few, or a change of light would move every pixel to another bin


def scene_colours(frame: Image) -> Floats:
    step = max(1, frame.shape[0] // SCENE_ROWS)
    return _shares(frame[::step, ::step], SCENE_LEVELS)


def target_colours(found: Detection) -> Floats:
    """Of what the network took for the target within the box, without the background."""
    assert found.source is not None
    image, mask, window = found.source.image, found.source.mask, found.source.window
    weights = cell_coverage(found.box.relative_to(window), len(mask)) * (sigmoid(mask) + 0.02)
    return _shares(cv2.resize(image, mask.shape, interpolation=cv2.INTER_AREA), TARGET_LEVELS, weights.ravel())


def resemblance(first: Floats, second: Floats) -> float:
    """The Bhattacharyya coefficient: 1 for equal histograms, and 0 where they share no colour."""
    return float(np.sqrt(first * second).sum())


def _shares(image: Image, levels: int, weights: Floats | None = None) -> Floats:
    red, green, blue = image.reshape(-1, 3).T.astype(np.uint16) * levels >> 8
    counts = np.bincount((red * levels + green) * levels + blue, weights, levels**3)
    return counts / max(counts.sum(), 1e-9)
