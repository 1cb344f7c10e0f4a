"""Settings of ODTrack, which extends OSTrack."""

import math
from dataclasses import dataclass
from typing import Literal

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.errors import InputError
from keepsight.methods.ostrack.config import OstrackConfig


@dataclass(frozen=True)
class OdtrackConfig(OstrackConfig):
    template_size: int = 192
    search_size: int = 384
    search_factor: float = tracking_setting(5.0)
    attention: Literal["concatenated", "separated"] = "concatenated"  # the separated form eliminates nothing
    segments: int = 3  # the past is cut into this many parts, and each gives a template
    exact_frames: int = tracking_setting(12_000)  # later the templates change less often, which bounds the memory
    carry_token: bool = tracking_setting(True)
    gated_token: bool = False  # a learnt factor scales the carried token, which would swamp DINOv2's small values

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 1, math.inf, "segments", "exact_frames")
        if self.dpe and self.attention == "separated":
            raise InputError("dpe needs the concatenated attention")

    @property
    def template_count(self) -> int:
        return 1 + self.segments
