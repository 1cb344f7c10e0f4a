"""STARK: crops with their padding marked and, in STARK-ST, a second template that the score gates."""

import numpy as np

from keepsight.arrays import Image
from keepsight.geometry.crops import Square, padding_mask
from keepsight.methods.stark.config import StarkConfig
from keepsight.methods.templates.method import CornerMethod, Crop
from keepsight.methods.templates.policies import GatedTemplate, TemplatePolicy


class Stark(CornerMethod[StarkConfig]):
    def new_policy(self, first: Crop) -> TemplatePolicy[Crop]:
        if not self.config.temporal:
            return TemplatePolicy(first)
        return GatedTemplate(first, self.config.update_interval, self.config.update_score)

    def cut(self, frame: Image, square: Square, size: int) -> Crop:
        padding = padding_mask(frame, square, size)[:: self.config.stride, :: self.config.stride]
        return *super().cut(frame, square, size), (padding & self.config.hide_padding).astype(np.float32)
