"""Settings of MixFormer, on each of its two backbones."""

import math
from dataclasses import dataclass

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.methods.templates.config import TemplateConfig, VitConfig


@dataclass(frozen=True)
class MixformerConfig(TemplateConfig):
    symmetric: bool = False  # templates attend to the search image too, so nothing of them is kept between frames
    online_templates: int = 3  # the capacity, beside the first template
    update_interval: int = tracking_setting(200)  # frames
    update_score: float = tracking_setting(0.5)  # a candidate needs a higher score
    score_decay: float = tracking_setting(1.0)  # each frame, of the score that a new candidate must beat

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 1, math.inf, "online_templates", "update_interval")
        require_range(self, 0, 1, "update_score", "score_decay")

    @property
    def template_count(self) -> int:
        return 1 + self.online_templates


@dataclass(frozen=True)
class MixvitConfig(MixformerConfig, VitConfig):
    search_size: int = 288
    search_factor: float = tracking_setting(4.5)
    head_width: int = 384


@dataclass(frozen=True)
class MixcvtConfig(MixformerConfig):
    """The defaults are CvT-21."""

    search_size: int = 320
    search_factor: float = tracking_setting(5.0)
    stage_widths: tuple[int, int, int] = (64, 192, 384)
    stage_heads: tuple[int, int, int] = (1, 3, 6)
    stage_depths: tuple[int, int, int] = (1, 4, 16)
    drop_path: float = 0.1  # in training, of the last block
    head_width: int = 384
