"""Settings of our own tracker."""

import math
from dataclasses import dataclass, fields

from keepsight.configs.fields import require_range, tracking_setting

WIDENING = 1.5  # the network still knows a target at this fraction of its usual size


@dataclass(frozen=True)
class KeepsightConfig:
    """Sizes are in pixels of the network's input; a factor is a window's side over the root of the target's area."""

    patch: int = 14
    width: int = 384
    heads: int = 6
    depth: int = 8
    solo_depth: int = 3  # the first blocks see each image alone
    head_width: int = 80
    mask_parts: int = 4  # a coarse mask, with this many parts along each side of a cell, shows the head the edges
    template_size: int = 98
    template_factor: float = tracking_setting(2.0)
    search_size: int = 196
    search_factor: float = tracking_setting(4.0)
    recent_templates: int = 2
    network_interval: int = tracking_setting(12)  # the most frames from one search to the next; 1 searches every frame
    carry_likeness: float = tracking_setting(0.85)  # what registration needs in order to carry the box alone
    carry_score: float = tracking_setting(0.5)  # and what the network must have scored before
    visible_score: float = tracking_setting(0.35)  # a lower score is reported as not visible, and nothing is learnt
    follow_score: float = tracking_setting(0.2)  # below it the target is lost
    hint_score: float = tracking_setting(0.15)  # the window of a lost target still drifts after what scores this
    patience: int = tracking_setting(3)  # a target that was not visible for more frames needs more
    resume_score: float = tracking_setting(0.55)  # what a lost target needs where it was lost
    recovery_score: float = tracking_setting(0.6)  # what a target needs to be accepted elsewhere in the frame
    cut_score: float = tracking_setting(0.68)  # and in another scene
    backward_score: float = tracking_setting(0.35)  # what it needs when tracked back to where it was last seen
    sweeps: int = tracking_setting(1)  # further windows a frame in which a lost target is sought
    update_interval: int = tracking_setting(16)  # frames of change between new templates
    steady_score: float = tracking_setting(0.57)  # under it, templates are renewed sooner
    doubt_score: float = tracking_setting(0.15)  # if the first template scores a box lower, it is not learnt
    check_weight: float = tracking_setting(0.75)  # the first template's say in a new template's box
    motion_spread: float = tracking_setting(0.9)  # deviation of the motion prior, in roots of the target's area
    momentum: float = tracking_setting(0.5)  # the share of its recent motion that the target is expected to repeat
    size_rate: float = tracking_setting(0.6)  # how fast the size of the search window follows the box

    def __post_init__(self) -> None:
        scores = (field.name for field in fields(self) if field.name.endswith("_score"))
        require_range(self, 0, 1, *scores, "carry_likeness", "check_weight", "momentum", "size_rate")
        require_range(self, 1, 20, "template_factor", "search_factor")
        require_range(self, 1, math.inf, "sweeps", "network_interval", "update_interval", "recent_templates")
        require_range(self, 0, math.inf, "patience")
        require_range(self, 0.1, math.inf, "motion_spread")

    @property
    def narrow_factor(self) -> float:
        """Of the usual search window, which shows the target as large as the templates do."""
        return min(self.search_factor, self.template_factor * self.search_size / self.template_size)

    @property
    def wide_factor(self) -> float:
        """Of the window for a target that is not where it was expected."""
        return max(self.search_factor, WIDENING * self.narrow_factor)

    @property
    def template_cells(self) -> int:
        return self.template_size // self.patch

    @property
    def search_cells(self) -> int:
        return self.search_size // self.patch
