"""Telling a target that has come back from a look-alike that was there all along."""

from typing import NamedTuple

import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box, iou
from keepsight.methods.keepsight.colours import resemblance, target_colours
from keepsight.methods.keepsight.references import Portrait, ReferenceFrame
from keepsight.methods.keepsight.search import Detection, Searcher

SAME_PLACE = 0.5  # IoU
TOUCHING = 0.1  # IoU
SAME_COLOURS = 0.7  # a resemblance
MARGIN = 0.1  # of a score; with less between the target and a rival, neither is believed
AREA_CHANGE = 2.2  # the factor by which a target's area may differ when it has just been lost
AREA_CHANGE_RATE = 0.02  # and by which that grows with each frame in which it is not seen
REACH = 1.5  # how far a hidden target may have gone at once, in its own sizes
REACH_FRAMES = 25  # in which that grows by one; it grows with their square, so that no place stays out of reach
RECENTLY = 4  # frames, in which a look-alike has not left the usual window


class Identity(NamedTuple):
    """Attributes:
    first_colours: the target's, in the user's box.
    vouched: from the last frame in which the first template confirmed the box.
    latest: the last frame with a good score. It says where things were, though the target may be half covered in it.
    """

    first_colours: Floats
    vouched: Portrait
    latest: ReferenceFrame

    def has_colours_of(self, found: Detection) -> bool:
        colours = target_colours(found)
        return max(resemblance(colours, known) for known in (self.first_colours, self.vouched.colours)) >= SAME_COLOURS

    def is_remnant(self, box: Box) -> bool:
        """Whether `box` has shrunk faster than a target that moves away, as it does on the last uncovered part."""
        return bool(np.log(self.vouched.box.area / box.area) > _plausible_change(self.latest.age))

    def confirm(self, searcher: Searcher, frame: Image, found: Detection, unseen: int, *, crowded: bool) -> bool:
        """Track `found` back into these frames. The target leads to the target, and a look-alike to itself.

        Among many look-alikes one would pass by chance, so if it is `crowded`, only what is within reach is tried.
        """
        _, vouched, latest = self
        if not latest.is_scene_of(frame):
            return found.score >= searcher.config.cut_score
        changes = np.abs(np.log(found.box.area / np.array([vouched.box.area, latest.box.area])))
        if changes.min() > _plausible_change(unseen):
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
        target = searcher.search(vouched.surroundings, vouched.place, memory).best()
        if not target.is_at(vouched.place) or target.score < searcher.config.backward_score:
            return False
        if overlaps[0] > TOUCHING or found.is_at(origins[0]):
            del origins[1]
        earlier = latest.pixels()
        rivals = (searcher.search(earlier, origin, memory, wide=unseen > RECENTLY).best() for origin in origins)
        return all(iou(rival.box, latest.box) > TOUCHING or target.score >= rival.score + MARGIN for rival in rivals)


def _plausible_change(frames: int) -> float:
    """Of the log of a target's area, in so many frames."""
    return float(np.log(AREA_CHANGE)) + AREA_CHANGE_RATE * frames
