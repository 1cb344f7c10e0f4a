"""STARK: crops with their padding marked and, in STARK-ST, a second template that the score gates."""

import numpy as np

from keepsight.arrays import Array, Image
from keepsight.geometry.crops import Square, padding_mask
from keepsight.methods.decoding import Detection, decode_box
from keepsight.methods.stark.config import StarkConfig
from keepsight.methods.templates.method import CornerMethod, Crop
from keepsight.methods.templates.notes import CORNERS, MEMORY, PLACING, SQUARES
from keepsight.methods.templates.policies import GatedTemplate, TemplatePolicy

_NOTE = """`padding` is 1 for each cell whose top left pixel holds any padding, else 0; it is all 0 unless
hide_padding is set, which here is {hide_padding}. If there are two templates, the second starts as the first, and
every {update_interval} frames is cut anew if the score is above {update_score}. Where the output is `box_logits`,
its sigmoid is centre x, centre y, w, h."""


class Stark(CornerMethod[StarkConfig]):
    export_notes = SQUARES, MEMORY, _NOTE, CORNERS, PLACING

    def new_policy(self, first: Crop) -> TemplatePolicy[Crop]:
        if not self.config.temporal:
            return TemplatePolicy(first)
        return GatedTemplate(first, self.config.update_interval, self.config.update_score if self.config.scored else -1)

    def decode(self, *outputs: Array) -> Detection:
        return super().decode(*outputs) if self.config.box_head == "corners" else decode_box(*outputs)

    def cut(self, frame: Image, square: Square, size: int) -> Crop:
        padding = padding_mask(frame, square, size)[:: self.config.stride, :: self.config.stride]
        return *super().cut(frame, square, size), (padding & self.config.hide_padding).astype(np.float32)
