"""Settings that the online-filter trackers share."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.errors import InputError

STRIDE = 16  # pixels of the search patch for each cell of the filter's features
FILTER_SIDE = 4  # cells


@dataclass(frozen=True)
class PatchConfig:
    """What ATOM, DiMP and ToMP share: the patch, and the choice of a peak. Lengths are in pixels of the patch."""

    patches_inside: ClassVar[bool] = False  # later patches are moved, and shrunk, to lie within the frame

    depth: int = 18  # of the ResNet
    search_size: int = 288
    search_factor: float = tracking_setting(5.0)  # the patch's side over the root of the target's area
    patch_variant: Literal["integer", "current"] = tracking_setting("integer")

    not_found_score: float = tracking_setting(0.25)
    distractor_ratio: float = tracking_setting(0.8)  # of the second peak to the first
    hard_negative_ratio: float = tracking_setting(0.5)

    def __post_init__(self) -> None:
        if self.search_size < 2 * STRIDE or self.search_size % (2 * STRIDE):
            raise InputError(f"search_size must be a positive multiple of {2 * STRIDE}, not {self.search_size}")
        require_range(self, 1, 20, "search_factor")

    @property
    def cells(self) -> int:
        return self.search_size // STRIDE


@dataclass(frozen=True)
class OnlineFilterConfig(PatchConfig):
    """What ATOM and DiMP share."""

    frozen_backbone: str | None = None  # the ResNet's hub name, where the weights file leaves it out
    overlap_width: int = 256
    overlap_hidden_width: int = 256

    seed: int = tracking_setting(0)

    # The samples made from the first frame, beside the frame itself, four shifts and a mirror image.
    blurs: tuple[tuple[float, float], ...] = tracking_setting(())  # vertical and horizontal deviation
    rotations: tuple[float, ...] = tracking_setting(())  # degrees
    dropout_samples: int = tracking_setting(0)
    random_shifts: bool = tracking_setting(True)

    memory_size: int = 50
    memory_rate: float = tracking_setting(0.01)
    hard_negative_rate: float = tracking_setting(0.02)
    first_frame_floor: float = tracking_setting(0.25)  # the least weight that the first frame's samples keep together
    update_interval: int = tracking_setting(10)  # frames

    visible_score: float = tracking_setting(0.0)  # a lower peak may be followed, but is reported as not visible

    random_candidates: int = 9
    refinement_steps: int = tracking_setting(5)
    max_aspect: float = tracking_setting(6.0)  # thinner candidates are dropped
    # The shares that the box takes of the overlap network's changes to its sides, and to the filter's centre.
    size_rate: float = tracking_setting(1.0)
    centre_rate: float = tracking_setting(1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory_size <= self.first_samples:
            raise InputError(f"memory_size must be above the first frame's {self.first_samples} samples")
        if not all(len(blur) == 2 and min(blur) > 0 for blur in self.blurs):
            raise InputError(f"blurs must be pairs of positive deviations, not {self.blurs}")
        require_range(self, 1, math.inf, "update_interval", "refinement_steps", "max_aspect")
        require_range(self, 0, math.inf, "seed", "dropout_samples", "random_candidates")
        require_range(self, 0, 1, "first_frame_floor", "size_rate", "centre_rate", "visible_score")
        for name in ("memory_rate", "hard_negative_rate"):
            if not 0 < getattr(self, name) < 1:
                raise InputError(f"{name} must lie between 0 and 1, not {getattr(self, name)}")

    @property
    def first_samples(self) -> int:
        return 6 + len(self.blurs) + len(self.rotations) + self.dropout_samples
