"""Settings of our light segmenter, and of the steps from a mask to a rotated box."""

from dataclasses import dataclass
from typing import Literal

from keepsight.errors import InputError


@dataclass(frozen=True)
class SegmenterConfig:
    size: int = 160  # side of the crop, a multiple of 16
    margin: float = 0.12  # added to each edge of the box, as a share of that side plus the root of the box's area
    width: int = 64  # channels of the decoder's coarsest stage

    @property
    def cells(self) -> int:
        """The side of the map of logits."""
        return self.size // 4


@dataclass(frozen=True)
class OutlineConfig:
    """Steps 4 and 5 of DWOP-EFO. Its paper fits an ellipse, which scores lower here, and gives no area bounds."""

    clean: bool = True  # close gaps and remove strands before the fit
    fit: Literal["ellipse", "rectangle", "none"] = "rectangle"  # that is the one of minimum area
    gate: bool = True  # keep the rotated box only if it agrees with the upright one, by the bounds below
    min_overlap: float = 0.3
    min_area_ratio: float = 0.3
    max_area_ratio: float = 1.5

    def __post_init__(self) -> None:
        if self.fit not in ("ellipse", "rectangle", "none"):
            raise InputError(f'fit must be "ellipse", "rectangle" or "none", not {self.fit!r}')
