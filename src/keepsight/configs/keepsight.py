"""Settings of our own tracker."""

from dataclasses import dataclass

from keepsight.configs.fields import tracking_setting


@dataclass(frozen=True)
class KeepsightConfig:
    """Sizes are in pixels of the network's input; a factor is a window's side over the root of the target's area."""

    patch: int = 14
    width: int = 384
    heads: int = 6
    depth: int = 8
    solo_depth: int = 3  # the first blocks see each image alone, and are not trained
    head_width: int = 96
    template_size: int = 98
    template_factor: float = tracking_setting(2.0)
    search_size: int = 196
    search_factor: float = tracking_setting(4.0)
    recent_templates: int = 2

    @property
    def template_cells(self) -> int:
        return self.template_size // self.patch

    @property
    def search_cells(self) -> int:
        return self.search_size // self.patch
