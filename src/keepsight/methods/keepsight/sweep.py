"""Seeking a target all over the frame, a few windows at a time."""

from collections.abc import Sequence

from keepsight.arrays import Image
from keepsight.geometry.boxes import Box
from keepsight.methods.keepsight.search import Detection, Searcher
from keepsight.methods.keepsight.templates import Template
from keepsight.methods.keepsight.tiles import Tiles

SCALES = 1.0, 0.65, 1.0, 1.5  # of the target's last size, as it may come back nearer or farther
FAINT_SCORE = 0.1  # what a find needs in order to be searched again
LEAD_SCORE = 0.3  # and in order to be followed although its score no longer rises
LEAD_RISE = 1.15  # the factor that counts as a rise


class Sweep:
    """Attributes:
    lead: the best find so far. Every other window follows it, since a centred window of the right size scores better.
    """

    def __init__(self, tiles: Tiles, likeliest: Box) -> None:
        self._tiles, self._turn = tiles, 0
        self.lead: Detection | None = Detection(likeliest, 0.0)

    def search(self, searcher: Searcher, frame: Image, templates: Sequence[Template], followed: Box) -> Detection:
        """The best of this frame's windows. What is `followed` already is no lead."""
        self._tiles.scan(frame)
        finds = []
        for _ in range(searcher.config.sweeps):
            self._turn += 1
            least = FAINT_SCORE
            if self.lead is not None and self._turn % 2:
                least = min(max(LEAD_RISE * self.lead.score, FAINT_SCORE), LEAD_SCORE)
                place, self.lead = self.lead.box, None
            else:
                scale = SCALES[self._turn // 2 % len(SCALES)]
                place = self._tiles.next_place().scaled(scale, scale)
            finds.append(found := searcher.search(frame, place, templates).best())
            if found.score > (least if self.lead is None else self.lead.score) and not found.is_at(followed):
                self.lead = found
        return max(finds, key=lambda each: each.score)
