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
    head_width: int = 80
    mask_parts: int = 4  # a coarse mask, with this many parts along each side of a cell, shows the head the edges
    template_size: int = 98
    template_factor: float = tracking_setting(2.0)
    search_size: int = 196
    search_factor: float = tracking_setting(4.0)
    recent_templates: int = 2
    update_interval: int = tracking_setting(4)  # frames between new templates, at least
    check_interval: int = tracking_setting(8)
    hurried_interval: int = tracking_setting(1)
    steady_score: float = tracking_setting(0.55)
    latest_score: float = tracking_setting(2.0)
    hint_score: float = tracking_setting(0.15)
    update_score: float = tracking_setting(0.4)  # a frame must score this to become a template
    visible_score: float = tracking_setting(0.25)  # below it the target is lost
    resume_score: float = tracking_setting(0.4)  # a lost target must score this to be accepted where it was lost
    recovery_score: float = tracking_setting(0.6)  # a lost target must score this to be accepted elsewhere
    check_weight: float = tracking_setting(0.6)  # the first template's say in a new template's box
    doubt_score: float = tracking_setting(0.25)  # if the first template scores the box lower, look elsewhere too
    motion_spread: float = tracking_setting(0.9)  # deviation of the motion prior, in roots of the target's area
    momentum: float = tracking_setting(0.5)  # the share of its recent motion that the target is expected to repeat
    filter_weight: float = tracking_setting(0.0)
    filter_rate: float = tracking_setting(0.15)
    filter_ridge: float = tracking_setting(0.3)
    box_rate: float = tracking_setting(1.0)
    size_penalty: float = tracking_setting(0.0)
    size_rate: float = tracking_setting(0.6)  # how fast the size of the search window follows the box

    @property
    def template_cells(self) -> int:
        return self.template_size // self.patch

    @property
    def search_cells(self) -> int:
        return self.search_size // self.patch
