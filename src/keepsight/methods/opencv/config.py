"""Settings of OpenCV's trackers."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class OpencvConfig:
    algorithm: Literal["CSRT", "KCF"]
