"""Carrying a box by registration, and letting the network correct it by no more than the picture warrants."""

import numpy as np

from keepsight.arrays import Image
from keepsight.geometry.boxes import Box, iou
from keepsight.methods.keepsight.registration import Anchor

UNCHANGED = 0.93  # the likeness above which registration is more exact than the network, and keeps its anchor
FOLLOWED = 0.5  # and under which it has found nothing
AGREEMENT = 0.6  # IoU
NETWORK_NOISE = 0.04  # of a side: what the network's edges move by on a picture that has not changed
GIVEN_NOISE = 0.25  # the same against a person's box, which the network would draw in its own way
STILL = 0.0015  # of a side: a movement that noise alone could explain
LEAST_GAIN = 0.5


class Carrier:
    """Attributes:
    box: where registration puts the target, in the last frame that it was given.
    likeness: of the target there to the anchor.
    """

    def __init__(self, frame: Image, box: Box, *, given: bool = False) -> None:
        self._anchor, self._region = Anchor.of(frame, box)
        self._noise = GIVEN_NOISE if given else NETWORK_NOISE
        self.box, self.likeness = box, 1.0

    @property
    def unchanged(self) -> bool:
        return self.likeness >= UNCHANGED

    def advance(self, frame: Image, motion: np.ndarray) -> bool:
        """Register the next frame, in which the target is expected to have moved by `motion`. False if that fails."""
        last = self._region
        region, self.likeness = self._anchor.find(frame, Box(last.x + motion[0], last.y + motion[1], last.w, last.h))
        if self.likeness < FOLLOWED:
            return False
        change = region.relative_to(last)
        if max(abs(change.centre[0] - 0.5), abs(change.centre[1] - 0.5), abs(change.w - 1) / 4) > STILL:
            self._region = region
        self.box = self._anchor.target.placed_in(self._region)
        return True

    def agrees(self, box: Box) -> bool:
        return self.likeness >= FOLLOWED and bool(iou(box, self.box) >= (0.5 if self.unchanged else AGREEMENT))

    def corrected(self, frame: Image, seen: Box) -> "Carrier":
        """The carrier to go on with, given the network's box in the same frame."""
        if not self.agrees(seen):
            return Carrier(frame, seen)
        edges, errors = np.array(self.box.xyxy), np.subtract(seen.xyxy, self.box.xyxy)
        if not self.unchanged:
            gain = np.interp(self.likeness, (FOLLOWED, UNCHANGED), (1, LEAST_GAIN))
            return Carrier(frame, Box.from_xyxy(*edges + gain * errors))
        noise = self._noise * np.array(self.box[2:] * 2)
        if (excess := errors - errors.clip(-noise, noise)).any():
            self.box = Box.from_xyxy(*edges + excess)
            self._anchor = self._anchor._replace(target=self.box.relative_to(self._region))
        return self
