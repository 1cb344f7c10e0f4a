"""Settings of OSTrack."""

from dataclasses import dataclass

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.methods.templates.config import VitConfig


@dataclass(frozen=True)
class OstrackConfig(VitConfig):
    visible_score: float = tracking_setting(0.25)
    eliminate_in: tuple[int, ...] = (3, 6, 9)  # blocks, counted from 0
    keep_ratio: float = 0.7  # of the search cells, at each elimination; 1 turns it off
    dpe: bool = False  # dynamic position encoding after each block's attention
    solo_depth: int = 0
    marked: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 0.01, 1, "keep_ratio")
        require_range(self, 0, self.depth - 1, "solo_depth")
