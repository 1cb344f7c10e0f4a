"""Settings of SimTrack."""

from dataclasses import dataclass

from keepsight.configs.fields import tracking_setting
from keepsight.errors import InputError
from keepsight.methods.templates.config import VitConfig


@dataclass(frozen=True)
class SimtrackConfig(VitConfig):
    template_size: int = 112
    search_size: int = 224
    visible_score: float = tracking_setting(0.25)
    drop_path: float = 0.0
    foveal_cells: int = 4  # a side of the extra patches at the template's centre, which straddle its cells
    marked = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.foveal_cells not in range(self.template_cells - 1, 0, -2):
            raise InputError(
                f"foveal_cells must be less than the template's {self.template_cells} cells by an odd number"
            )
