"""Settings of DiMP."""

import math
from dataclasses import dataclass

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.methods.filters.config import OnlineFilterConfig


@dataclass(frozen=True)
class DimpConfig(OnlineFilterConfig):
    blurs: tuple[tuple[float, float], ...] = tracking_setting(((3, 1), (1, 3), (2, 2)))
    rotations: tuple[float, ...] = tracking_setting((10, -10, 45, -45))
    dropout_samples: int = tracking_setting(2)
    update_interval: int = tracking_setting(20)

    first_iterations: int = tracking_setting(10)
    update_iterations: int = tracking_setting(2)
    hard_negative_iterations: int = tracking_setting(1)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 0, math.inf, "first_iterations", "update_iterations", "hard_negative_iterations")
