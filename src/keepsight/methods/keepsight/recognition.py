"""Telling a target that has come back from a look-alike that was there all along."""

from typing import NamedTuple

import cv2
import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box, iou
from keepsight.methods.keepsight.search import Detection, Searcher

SAME_PLACE = 0.5  # IoU
TOUCHING = 0.1  # IoU
SAME_SCENE = 0.87  # the Bhattacharyya coefficient of two frames' colours, below which there was a cut
MARGIN = 0.1  # of a score; with less between the target and a rival, neither is believed
AREA_CHANGE = 2.2  # the factor by which a target's area may differ when it has just been lost
AREA_CHANGE_RATE = 0.02  # and by which that grows with each frame in which it is not seen
REACH = 1.5  # how far a hidden target may have gone at once, in its own sizes
REACH_FRAMES = 25  # in which that grows by one; it grows with their square, so that no place stays out of reach
RECENTLY = 4  # frames, in which a look-alike has not left the usual window
GREY_SIZE = 160, 96  # of the pictures whose phases are correlated
SHIFT_GAIN = 0.8  # a shift is believed only if it brings their difference under this share
COLOUR_LEVELS = 6
SAMPLED_ROWS = 48
_TAPER = np.sqrt(cv2.createHanningWindow(GREY_SIZE, cv2.CV_32F))  # or the pictures' edges would match each other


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

    def camera_shift(self, frame: Image) -> Floats:
        """How far (2,) the scene as a whole has moved in `frame`, or zeros where that cannot be told."""
        before, after = _greys(self.frame), _greys(frame)
        shift, _ = cv2.phaseCorrelate(before - before.mean(), after - after.mean(), _TAPER)
        moved = cv2.warpAffine(before, np.column_stack([np.eye(2), shift]), GREY_SIZE, borderValue=(np.nan,))
        shared = np.isfinite(moved)
        if np.abs(moved - after)[shared].sum() >= SHIFT_GAIN * np.abs(before - after)[shared].sum():
            return np.zeros(2)
        return np.divide(frame.shape[1::-1], GREY_SIZE) * shift

    def expected_in(self, frame: Image) -> Box:
        """Where the target is if only the camera has moved."""
        return Box.at(self.box.centre + self.camera_shift(frame), self.box.w, self.box.h)


class References(NamedTuple):
    """Attributes:
    vouched: the last frame in which the first template confirmed the box. It says how the target looks.
    latest: the last with a good score. It says where things were, though the target may be half covered in it.
    """

    vouched: ReferenceFrame
    latest: ReferenceFrame

    def confirm(self, searcher: Searcher, frame: Image, found: Detection, unseen: int, *, crowded: bool) -> bool:
        """Track `found` back into these frames. The target leads to the target, and a look-alike to itself.

        Among many look-alikes one would pass by chance, so if it is `crowded`, only what is within reach is tried.
        """
        vouched, latest = self
        if not latest.is_scene_of(frame):
            return found.score >= searcher.config.cut_score
        changes = np.abs(np.log(found.box.area / np.array([vouched.box.area, latest.box.area])))
        if changes.min() > np.log(AREA_CHANGE) + AREA_CHANGE_RATE * unseen:
            return False
        # Where it was before: either it stood in the scene, or it kept up with the camera.
        origins = [Box.at(found.box.centre - latest.camera_shift(frame), found.box.w, found.box.h), found.box]
        overlaps = iou(origins, latest.box)
        if overlaps.max() >= SAME_PLACE:
            return True
        distance = np.hypot(*np.subtract([origin.centre for origin in origins], latest.box.centre).T).min()
        if crowded and distance > (REACH + (unseen / REACH_FRAMES) ** 2) * latest.box.area**0.5:
            return False

        memory = [searcher.template(frame, found.box, recent=False)]
        target = searcher.search(vouched.frame, vouched.box, memory).best()
        if not target.is_at(vouched.box) or target.score < searcher.config.backward_score:
            return False
        if overlaps[0] > TOUCHING or found.is_at(origins[0]):
            del origins[1]
        rivals = (searcher.search(latest.frame, origin, memory, wide=unseen > RECENTLY).best() for origin in origins)
        return all(iou(rival.box, latest.box) > TOUCHING or target.score >= rival.score + MARGIN for rival in rivals)


def _greys(frame: Image) -> Floats:
    doubled = cv2.resize(frame, (2 * GREY_SIZE[0], 2 * GREY_SIZE[1]))
    grey = cv2.resize(cv2.cvtColor(doubled, cv2.COLOR_RGB2GRAY), GREY_SIZE, interpolation=cv2.INTER_AREA)
    return grey.astype(np.float32)


def _colours(frame: Image) -> Floats:
    """The share of pixels in each bin of colour."""
    step = max(1, frame.shape[0] // SAMPLED_ROWS)
    levels = frame[::step, ::step].reshape(-1, 3).astype(int) * COLOUR_LEVELS // 256
    return np.bincount(levels @ COLOUR_LEVELS ** np.arange(3), minlength=COLOUR_LEVELS**3) / len(levels)
