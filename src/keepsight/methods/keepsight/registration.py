"""Sub-pixel registration against a kept picture of the target, at a small share of the network's cost."""

from functools import cache
from typing import NamedTuple, Self

import cv2
import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.windows import sample_window

SIDES = 16, 48  # px that the target takes in a patch, at least and at most
MARGIN = 16  # px around it, which bounds the motion that can be measured
MIN_REGION = 8.0  # px of the frame
MAX_ASPECT = 5.0  # a thinner target is registered with its surroundings, or it could hardly move across
GRID = 5  # points along a side
NOISE = 24.0  # a variance of grey levels; patches with less contrast are alike whatever their noise does
MAX_GROWTH = 1.15  # in a frame
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 0.005)


class Match(NamedTuple):
    region: Box  # where the anchor's region is now
    likeness: float  # 1 where the aligned pictures are equal, and about 0 where they are unrelated


class Anchor(NamedTuple):
    """A picture of the target. Every frame is compared with it, not with the frame before, so errors do not add up,
    and whatever moves in front of the target lowers the likeness until the network is asked."""

    patch: Image  # grey
    target: Box  # in fractions of the region

    @classmethod
    def of(cls, frame: Image, box: Box) -> tuple[Self, Box]:
        """The anchor, and its region in this frame."""
        least = max(MIN_REGION, max(box.w, box.h) / MAX_ASPECT)
        region = Box.at(box.centre, max(box.w, least), max(box.h, least))
        side = int(np.clip(2 * region.area**0.5, *SIDES))
        return cls(_patch(frame, region, side), box.relative_to(region)), region

    def find(self, frame: Image, expected: Box) -> Match:
        """Follow a grid of points from the anchor to the frame around the region `expected`."""
        side = len(self.patch) - 2 * MARGIN
        patch, points = _patch(frame, expected, side), _grid(side)
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            self.patch, patch, points, points.copy(), winSize=(11, 11), maxLevel=2, criteria=_CRITERIA
        )
        found = np.flatnonzero(status)
        if len(found) < GRID:
            return Match(expected, _likeness(self.patch, patch))
        motion, _ = cv2.estimateAffinePartial2D(
            points[found], moved[found], ransacReprojThreshold=1.0, maxIters=50, refineIters=1
        )
        if motion is None or not 1 / MAX_GROWTH < (growth := float(np.hypot(*motion[:, 0]))) < MAX_GROWTH:
            return Match(expected, 0.0)
        # A turn is left out of the alignment: it changes the upright box, which only the network can tell.
        middle = (len(patch) - 1) / 2
        centre = motion @ (middle, middle, 1)
        to_patch = np.column_stack([growth * np.eye(2), centre - growth * middle])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        aligned = cv2.warpAffine(patch, to_patch, patch.shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        region = Box.at(0.5 + (centre - middle) / side, growth, growth).placed_in(expected)
        return Match(region, _likeness(self.patch, aligned))


def _patch(frame: Image, region: Box, side: int) -> Image:
    size = side + 2 * MARGIN
    grey = cv2.cvtColor(sample_window(frame, region.scaled(size / side, size / side), size), cv2.COLOR_RGB2GRAY)
    return cv2.GaussianBlur(grey, (3, 3), 0)


@cache
def _grid(side: int) -> Floats:
    axis = MARGIN - 0.5 + side * np.linspace(0.15, 0.85, GRID)
    return np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2).astype(np.float32)


def _likeness(first: Image, second: Image) -> float:
    """Of the regions alone. It is their correlation, but that a change of contrast or brightness counts too."""
    a, b = (patch[MARGIN:-MARGIN, MARGIN:-MARGIN].astype(np.float32) for patch in (first, second))
    (_, spread_a), (_, spread_b), (offset, spread) = (
        (m.item(), s.item()) for m, s in map(cv2.meanStdDev, (a, b, a - b))
    )
    return max(0.0, 1 - (spread**2 + 0.1 * offset**2) / (spread_a**2 + spread_b**2 + NOISE))
