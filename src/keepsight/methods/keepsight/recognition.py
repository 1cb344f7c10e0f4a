"""Telling a target that has come back from a look-alike that was there all along."""

from typing import NamedTuple

import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box, iou
from keepsight.methods.keepsight.search import Detection, Searcher

SAME_PLACE = 0.5  # IoU
SAME_SCENE = 0.87  # the Bhattacharyya coefficient of two frames' colours, below which there was a cut
MARGIN = 0.05  # of a score; with less between the target and a rival, neither is believed
AREA_CHANGE = 2.2  # the factor by which a target's area may differ when it has just been lost
AREA_CHANGE_RATE = 0.01  # and by which that grows with each frame in which it is not seen
COLOUR_LEVELS = 6
SAMPLED_ROWS = 48


class FrameKeeper:
    """Copies frames for reference. The targets that keep the same frame share one copy."""

    def __init__(self) -> None:
        self._last = np.zeros((0, 0, 3), np.uint8)

    def kept(self, frame: Image) -> Image:
        last = self._last
        if not (np.array_equal(last[::SAMPLED_ROWS], frame[::SAMPLED_ROWS]) and np.array_equal(last, frame)):
            self._last = last = frame.copy()
        return last


class ReferenceFrame(NamedTuple):
    """A whole frame that clearly showed the target, with all that stood beside it."""

    frame: Image
    box: Box

    def is_scene_of(self, frame: Image) -> bool:
        return bool(np.sqrt(_colours(frame) * _colours(self.frame)).sum() >= SAME_SCENE)

    def confirms(self, searcher: Searcher, frame: Image, found: Detection, unseen: int = 0) -> bool:
        """Track `found` back into this frame. The target leads to the target, and a look-alike to itself."""
        if not self.is_scene_of(frame):
            return found.score >= searcher.config.cut_score
        if abs(np.log(found.box.area / self.box.area)) > np.log(AREA_CHANGE) + AREA_CHANGE_RATE * unseen:
            return False
        if iou(found.box, self.box) >= SAME_PLACE:
            return True
        memory = [searcher.template(frame, found.box, recent=False)]
        target, rival = (searcher.search(self.frame, place, memory).best() for place in (self.box, found.box))
        least = max(searcher.config.backward_score, 0 if rival.is_at(self.box) else rival.score + MARGIN)
        return target.is_at(self.box) and target.score >= least


def _colours(frame: Image) -> Floats:
    """The share of pixels in each bin of colour."""
    step = max(1, frame.shape[0] // SAMPLED_ROWS)
    levels = frame[::step, ::step].reshape(-1, 3).astype(int) * COLOUR_LEVELS // 256
    return np.bincount(levels @ COLOUR_LEVELS ** np.arange(3), minlength=COLOUR_LEVELS**3) / len(levels)
