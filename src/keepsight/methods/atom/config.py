"""Settings of ATOM."""

import math
from dataclasses import dataclass

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.methods.filters.config import OnlineFilterConfig


@dataclass(frozen=True)
class AtomConfig(OnlineFilterConfig):
    blurs: tuple[tuple[float, float], ...] = tracking_setting(((2, 0.2), (0.2, 2), (3, 1), (1, 3), (2, 2)))
    rotations: tuple[float, ...] = tracking_setting((5, -5, 10, -10, 20, -20, 30, -30, 45, -45, 60, -60))
    dropout_samples: int = tracking_setting(7)
    memory_size: int = tracking_setting(250)

    projected_width: int = tracking_setting(64)
    label_spread: float = tracking_setting(0.9)  # cells
    first_steps: int = tracking_setting(6)  # of Gauss-Newton, each with `first_iterations` of conjugate gradients
    first_iterations: int = tracking_setting(10)
    update_iterations: int = tracking_setting(5)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 1, math.inf, "projected_width")
        require_range(self, 0, math.inf, "first_steps", "first_iterations", "update_iterations")
        require_range(self, 0.1, math.inf, "label_spread")
