"""Settings of ToMP."""

from dataclasses import dataclass
from typing import ClassVar

from keepsight.configs.fields import tracking_setting
from keepsight.methods.filters.config import PatchConfig


@dataclass(frozen=True)
class TompConfig(PatchConfig):
    patches_inside: ClassVar[bool] = True

    depth: int = 50
    width: int = 256
    heads: int = 8
    feed_forward: int = 2048
    encoder_layers: int = 6
    decoder_layers: int = 6
    dropout: float = 0.1  # in training
    dpe: bool = False  # dynamic position encoding after each encoder layer's attention
    update_score: float = tracking_setting(0.9)  # a frame needs a higher score to enter the memory
