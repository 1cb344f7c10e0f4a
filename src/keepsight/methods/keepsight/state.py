"""All that our tracker knows about one target."""

from dataclasses import dataclass, field

import numpy as np

from keepsight.arrays import Floats
from keepsight.geometry.boxes import Box
from keepsight.methods.keepsight.look_alikes import LookAlikes
from keepsight.methods.keepsight.recognition import Identity
from keepsight.methods.keepsight.steadying import Carrier
from keepsight.methods.keepsight.sweep import Sweep
from keepsight.methods.keepsight.templates import Template


@dataclass
class KeepsightState:
    """Boxes are as the network would draw them."""

    box: Box  # where the target was last followed, with its size smoothed
    expected: Box  # where it is sought in the frame that is being tracked
    size_ratio: Floats  # from the sides of the network's boxes to the user's, who may draw tighter, or under `MIN_SIDE`
    templates: list[Template]  # the first, then the recent ones
    identity: Identity
    carrier: Carrier | None  # None while the target is not visible
    score: float = 1.0  # of the last search about the expected place
    token: Floats | None = None
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    look_alikes: LookAlikes = field(default_factory=LookAlikes)
    sweep: Sweep | None = None
    interval: int = 1  # frames from one search to the next, if registration holds
    carried: int = 0  # frames since the last search
    unchecked: int = 0  # frames in which the target has changed since the first template was asked
    unseen: int = 0  # frames since the target was visible
    retry_at: int = 0  # the value of `unseen` from which a candidate is tested again, after one was refused
    lost: bool = False  # nothing is being followed
    doubted: bool = False  # the first template did not recognise what is being followed
    cut_away: bool = False  # the video shows another scene than the reference frame does

    def reported(self, box: Box) -> Box:
        return box.scaled(*self.size_ratio.tolist())

    def follow(self, box: Box, size_rate: float) -> None:
        """Move to `box`, and take that share of its change in size."""
        motion = np.zeros(2) if self.lost else np.subtract(box.centre, self.box.centre)
        self.look_alikes.move(motion)
        self.velocity = motion if self.lost else 0.5 * (self.velocity + motion)
        self.box, self.lost = box.sized_from(self.box, size_rate), False
