"""What `keepsight label` can be told."""

import math
from dataclasses import dataclass

from keepsight.configs.fields import require_range
from keepsight.configs.sam2 import Sam2Config


@dataclass(frozen=True)
class LabelSettings(Sam2Config):
    size: int = 512
    memories: int = 4
    objects: int = 14  # followed in each shot, at most, unless there are more seeds
    grid: int = 28  # points along each side of a frame in which objects are looked for; 0 follows the seeds alone
    search_every: int = 30  # labelled frames between those in which objects are looked for
    fps: float = 10.0  # frames are left out, evenly, until about so many a second remain
    longest_shot: int = 100  # labelled frames; a longer shot is taken in pieces, which bounds the memory needed
    shortest_track: int = 6  # labelled frames in which an object must be seen

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range(self, 0, 64, "grid")
        require_range(self, 1, 100, "objects")
        require_range(self, 1, math.inf, "search_every")
        require_range(self, 0.01, math.inf, "fps")
        require_range(self, 2, 1000, "longest_shot")
        require_range(self, 2, self.longest_shot, "shortest_track")
