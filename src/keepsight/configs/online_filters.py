"""Settings of the online-filter trackers: ATOM, DiMP, and DWOP-EFO, which is either with a segmenter."""

import math
from dataclasses import dataclass
from typing import Literal

from keepsight.configs.fields import require_range, tracking_setting
from keepsight.configs.segmenter import OutlineConfig
from keepsight.errors import InputError

STRIDE = 16  # pixels of the search patch for each cell of the filter's features
FILTER_SIDE = 4  # cells


@dataclass(frozen=True)
class OnlineFilterConfig:
    """What ATOM and DiMP share. Lengths are in pixels of the search patch."""

    depth: int = 18  # of the ResNet
    frozen_backbone: str | None = None  # its hub name, where the weights file leaves it out
    overlap_width: int = 256
    overlap_hidden_width: int = 256

    seed: int = tracking_setting(0)
    search_size: int = 288
    search_factor: float = tracking_setting(5.0)  # the patch's side over the root of the target's area
    patch_variant: Literal["integer", "current"] = tracking_setting("integer")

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

    not_found_score: float = tracking_setting(0.25)
    distractor_ratio: float = tracking_setting(0.8)  # of the second peak to the first
    hard_negative_ratio: float = tracking_setting(0.5)

    random_candidates: int = 9
    refinement_steps: int = tracking_setting(5)
    max_aspect: float = tracking_setting(6.0)  # thinner candidates are dropped

    def __post_init__(self) -> None:
        if self.search_size < 2 * STRIDE or self.search_size % (2 * STRIDE):
            raise InputError(f"search_size must be a positive multiple of {2 * STRIDE}, not {self.search_size}")
        if self.patch_variant not in ("integer", "current"):
            raise InputError(f'patch_variant must be "integer" or "current", not {self.patch_variant!r}')
        if self.memory_size <= self.first_samples:
            raise InputError(f"memory_size must be above the first frame's {self.first_samples} samples")
        if not all(len(blur) == 2 and min(blur) > 0 for blur in self.blurs):
            raise InputError(f"blurs must be pairs of positive deviations, not {self.blurs}")
        require_range(self, 1, 20, "search_factor")
        require_range(self, 1, math.inf, "update_interval", "refinement_steps", "max_aspect")
        require_range(self, 0, math.inf, "seed", "dropout_samples", "random_candidates")
        require_range(self, 0, 1, "first_frame_floor")
        for name in ("memory_rate", "hard_negative_rate"):
            if not 0 < getattr(self, name) < 1:
                raise InputError(f"{name} must lie between 0 and 1, not {getattr(self, name)}")

    @property
    def cells(self) -> int:
        return self.search_size // STRIDE

    @property
    def first_samples(self) -> int:
        return 6 + len(self.blurs) + len(self.rotations) + self.dropout_samples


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


@dataclass(frozen=True)
class DwopEfoSwitches:
    """DWOP-EFO's changes to tracking. Its other change, DIoU, lies in the weights."""

    segment_with: str = tracking_setting("light")  # a segmenter, or "none" for no mask, rotated box or label change
    fit: Literal["ellipse", "rectangle", "none"] = tracking_setting(OutlineConfig.fit)
    gate: bool = tracking_setting(OutlineConfig.gate)
    min_area_ratio: float = tracking_setting(OutlineConfig.min_area_ratio)
    max_area_ratio: float = tracking_setting(OutlineConfig.max_area_ratio)
    shrink_labels: bool = tracking_setting(True)

    @property
    def outline(self) -> OutlineConfig:
        return OutlineConfig(
            fit=self.fit, gate=self.gate, min_area_ratio=self.min_area_ratio, max_area_ratio=self.max_area_ratio
        )


@dataclass(frozen=True)
class DwopEfoAtomConfig(DwopEfoSwitches, AtomConfig):
    pass


@dataclass(frozen=True)
class DwopEfoDimpConfig(DwopEfoSwitches, DimpConfig):
    pass
