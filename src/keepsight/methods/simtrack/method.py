"""SimTrack: one fixed template, with the target's place in it."""

import math

import numpy as np

from keepsight.arrays import Image
from keepsight.geometry.boxes import Box, cell_coverage
from keepsight.geometry.crops import square_by_area
from keepsight.methods.simtrack.config import SimtrackConfig
from keepsight.methods.templates.method import CornerMethod, Crop
from keepsight.methods.templates.notes import CORNERS, MEMORY, PLACING, SQUARES

_NOTE = """`coverage` is the share of each template cell that lies inside the box."""


class Simtrack(CornerMethod[SimtrackConfig]):
    export_notes = SQUARES, MEMORY, _NOTE, CORNERS, PLACING

    def cut_template(self, frame: Image, box: Box) -> Crop:
        size = self.config.template_size
        scale = size / square_by_area(box, self.config.template_factor).side
        w, h = box.w * scale, box.h * scale
        # The authors truncate the corner to whole pixels, but not the size.
        target = Box(math.trunc((size - w) / 2), math.trunc((size - h) / 2), w, h).relative_to(Box(0, 0, size, size))
        return *super().cut_template(frame, box), cell_coverage(target, self.config.template_cells).astype(np.float32)
