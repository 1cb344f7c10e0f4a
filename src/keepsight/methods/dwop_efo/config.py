"""Settings of DWOP-EFO, which is ATOM or DiMP with a segmenter."""

from dataclasses import dataclass
from typing import Literal

from keepsight.configs.fields import tracking_setting
from keepsight.configs.segmenter import OutlineConfig
from keepsight.methods.atom.config import AtomConfig
from keepsight.methods.dimp.config import DimpConfig


@dataclass(frozen=True)
class DwopEfoSwitches:
    """DWOP-EFO's changes to tracking. Its other change, DIoU, lies in the weights."""

    segment_with: str = tracking_setting("light")  # a segmenter, or "none" for no mask, rotated box or label change
    fit: Literal["ellipse", "rectangle", "none"] = tracking_setting("ellipse")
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
