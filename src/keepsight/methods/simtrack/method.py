"""SimTrack: one fixed template, with the target's place in it."""

import math

from keepsight.geometry.boxes import Box
from keepsight.geometry.crops import Square
from keepsight.methods.simtrack.config import SimtrackConfig
from keepsight.methods.templates.method import CornerMethod


class Simtrack(CornerMethod[SimtrackConfig]):
    def target_within(self, square: Square, box: Box) -> Box:
        size = self.config.template_size
        scale = size / square.side
        w, h = box.w * scale, box.h * scale
        # The authors truncate the corner to whole pixels, but not the size.
        return Box(math.trunc((size - w) / 2), math.trunc((size - h) / 2), w, h).relative_to(Box(0, 0, size, size))
