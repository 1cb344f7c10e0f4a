"""Settings of STARK."""

import math
from dataclasses import dataclass

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.methods.templates.config import TwoStreamConfig


@dataclass(frozen=True)
class StarkConfig(TwoStreamConfig):
    search_size: int = 320
    search_factor: float = tracking_setting(5.0)
    encoder_layers: int = 6
    decoder_layers: int = 6
    head_width: int = 256
    hide_padding: bool = tracking_setting(True)  # attention ignores the cells beyond the frame
    temporal: bool = True  # STARK-ST, with a dynamic template and a score head; otherwise STARK-S
    update_interval: int = tracking_setting(200)  # frames
    update_score: float = tracking_setting(0.5)  # an update needs a higher score; 0 removes the gate

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 1, math.inf, "update_interval")
        require_range(self, 0, 1, "update_score")

    @property
    def template_count(self) -> int:
        return 2 if self.temporal else 1
