"""The things beside a target that the network half takes for it."""

import numpy as np

from keepsight.arrays import Floats
from keepsight.geometry.boxes import Box, iou
from keepsight.methods.keepsight.search import Candidates

MOST = 4
LEAST_SCORE = 0.12
APART = 0.15  # the IoU with the target under which a box shows something else
SAME = 0.4  # IoU
LIFETIME = 12  # searches in which one was not seen again
SUPPRESSION = 0.4  # the weight of a candidate that is a known look-alike


class LookAlikes:
    """Each is followed from search to search, so that it is still known when it crosses the target or outlasts it."""

    def __init__(self) -> None:
        self._boxes, self._ages = np.zeros((0, 4)), np.zeros(0, int)

    def weights(self, boxes: Floats, expected: Box) -> Floats:
        """For each candidate (n, 4): low if it continues a look-alike better than it continues the target."""
        if not len(self._boxes):
            return np.ones(len(boxes))
        overlaps = iou(boxes[:, None], self._boxes).max(1)
        return np.where(overlaps > np.maximum(SAME, iou(boxes, expected)), SUPPRESSION, 1.0)

    def include(self, box: Box, expected: Box) -> bool:
        return bool(self.weights(np.array([box]), expected)[0] < 1)

    def move(self, motion: Floats) -> None:
        """They are taken to move with the target, as they do when the camera moves."""
        self._boxes[:, :2] += motion

    def observe(self, candidates: Candidates, target: Box) -> None:
        """Note what a search shows beside a target that was clearly seen."""
        self._ages += 1
        self._keep((self._ages < LIFETIME) & (iou(self._boxes, target) < 0.7))
        scores = candidates.scores * (iou(candidates.boxes, target) < APART)
        for _ in range(MOST):
            if scores.max() < LEAST_SCORE:
                break
            box = Box(*candidates.boxes[scores.argmax()])
            scores = scores * (iou(candidates.boxes, box) < APART)
            self.add(box)

    def add(self, box: Box) -> None:
        self._keep(iou(self._boxes, box) < SAME)
        self._boxes, self._ages = np.vstack([box, self._boxes])[:MOST], np.append(0, self._ages)[:MOST]

    def _keep(self, kept: Floats) -> None:
        self._boxes, self._ages = self._boxes[kept], self._ages[kept]
