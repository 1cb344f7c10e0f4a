"""Settings of STARK."""

import math
from dataclasses import dataclass
from typing import Literal

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.errors import InputError
from keepsight.methods.templates.config import TwoStreamConfig


@dataclass(frozen=True)
class StarkConfig(TwoStreamConfig):
    search_size: int = 320
    search_factor: float = tracking_setting(5.0)
    encoder_layers: int = 6
    decoder_layers: int = 6  # with none, the head reads the encoder's tokens as they are
    position_code: bool = True
    box_head: Literal["corners", "perceptron"] = "corners"  # the perceptron regresses a box from the decoder's token
    head_width: int = 256
    hide_padding: bool = tracking_setting(True)  # attention ignores the cells beyond the frame
    temporal: bool = True  # STARK-ST, with a dynamic template and a score head; otherwise STARK-S
    score_head: bool = True  # of STARK-ST; without it, nothing gates the dynamic template
    update_interval: int = tracking_setting(200)  # frames
    update_score: float = tracking_setting(0.5)  # an update needs a higher score; 0 removes the gate

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 1, math.inf, "update_interval")
        require_range(self, 0, 1, "update_score")
        require_range(self, 0, math.inf, "encoder_layers", "decoder_layers")
        if self.box_head == "perceptron" and not self.decoder_layers:
            raise InputError("box_head must be the corners where there is no decoder, whose token the perceptron reads")
        if not (self.fusing_blocks or self.encoder_layers or self.decoder_layers):
            raise InputError("encoder_layers and decoder_layers cannot both be 0, as nothing would see the template")

    @property
    def scored(self) -> bool:
        return self.temporal and self.score_head

    @property
    def template_count(self) -> int:
        return 2 if self.temporal else 1
