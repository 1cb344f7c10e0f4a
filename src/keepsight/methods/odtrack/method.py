"""ODTrack: templates spread over the past, and a token that each frame hands to the next."""

import numpy as np

from keepsight.arrays import Array, Image
from keepsight.geometry.boxes import Box
from keepsight.methods.odtrack.config import OdtrackConfig
from keepsight.methods.templates.method import CentreMethod, Crop, TemplateState
from keepsight.methods.templates.notes import CENTRE, MEMORY, PLACING, SLOTS, SQUARES
from keepsight.methods.templates.policies import SpreadTemplates, TemplatePolicy

_NOTE = """The other templates are cut from the middle frames of {segments} equal parts of the past. `carried` is the
last frame's `token`, and zeros at first."""


class Odtrack(CentreMethod[OdtrackConfig]):
    export_notes = SQUARES, MEMORY, SLOTS, _NOTE, CENTRE, PLACING

    def start(self, frame: Image, box: Box) -> TemplateState:
        state = super().start(frame, box)
        state.carried = (np.zeros((1, self.config.width), np.float32),)
        return state

    def new_policy(self, first: Crop) -> TemplatePolicy[Crop]:
        return SpreadTemplates(first, self.config.segments, self.config.exact_frames)

    def carry(self, state: TemplateState, outputs: tuple[Array, ...]) -> None:
        if self.config.carry_token:
            state.carried = outputs[-1:]
