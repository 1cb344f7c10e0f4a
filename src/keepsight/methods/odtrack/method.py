"""ODTrack: templates spread over the past, and a token that each frame hands to the next."""

import numpy as np

from keepsight.arrays import Array, Image
from keepsight.geometry.boxes import Box
from keepsight.methods.odtrack.config import OdtrackConfig
from keepsight.methods.templates.method import CentreMethod, Crop, TemplateState
from keepsight.methods.templates.policies import SpreadTemplates, TemplatePolicy


class Odtrack(CentreMethod[OdtrackConfig]):
    def start(self, frame: Image, box: Box) -> TemplateState:
        state = super().start(frame, box)
        state.carried = (np.zeros((1, self.config.width), np.float32),)
        return state

    def new_policy(self, first: Crop) -> TemplatePolicy[Crop]:
        return SpreadTemplates(first, self.config.segments, self.config.exact_frames)

    def carry(self, state: TemplateState, outputs: tuple[Array, ...]) -> None:
        if self.config.carry_token:
            state.carried = outputs[-1:]
