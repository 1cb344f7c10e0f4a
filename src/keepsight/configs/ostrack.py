"""Settings of OSTrack, and of ODTrack, which extends it."""

import math
from dataclasses import dataclass
from typing import Literal

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.configs.templates import VitConfig
from keepsight.errors import InputError


@dataclass(frozen=True)
class OstrackConfig(VitConfig):
    visible_score: float = tracking_setting(0.25)
    eliminate_in: tuple[int, ...] = (3, 6, 9)  # blocks, counted from 0
    keep_ratio: float = 0.7  # of the search cells, at each elimination; 1 turns it off
    dpe: bool = False  # dynamic position encoding after each block's attention

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 0.01, 1, "keep_ratio")


@dataclass(frozen=True)
class OdtrackConfig(OstrackConfig):
    template_size: int = 192
    search_size: int = 384
    search_factor: float = tracking_setting(5.0)
    attention: Literal["concatenated", "separated"] = "concatenated"  # the separated form eliminates nothing
    segments: int = 3  # the past is cut into this many parts, and each gives a template
    exact_frames: int = tracking_setting(12_000)  # later the templates change less often, which bounds the memory
    carry_token: bool = tracking_setting(True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 1, math.inf, "segments", "exact_frames")
        if self.attention not in ("concatenated", "separated"):
            raise InputError(f'attention must be "concatenated" or "separated"; got {self.attention!r}')
        if self.dpe and self.attention == "separated":
            raise InputError("dpe needs the concatenated attention")

    @property
    def template_count(self) -> int:
        return 1 + self.segments
