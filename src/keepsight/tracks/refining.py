"""Mending a track with what came later: tracking back from where a target was found again, and bridging short gaps.

Only the frames before such a return can change, so a track without a loss or a leap stays exactly as it is.
"""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import numpy as np

from keepsight.formats.track_csv import TrackRow
from keepsight.geometry.boxes import Box, iou

REACH = 250  # frames before a return that can still change
SETTLING = 5  # frames for which a target must stay found
JOINING = 3  # frames for which both directions must agree
PATIENCE = 15  # frames for which the backward pass may have lost the target
LONGEST_BRIDGE = 1.0  # seconds
AGREEMENT, CONTINUITY = 0.5, 0.1  # overlaps: of both directions in one frame, and of one direction in two

# From a row, the rows of a tracker that runs back through the given frames. Most of them will not be asked for.
TrackBack = Callable[[TrackRow, range], Generator[TrackRow, None, None]]


def agree(first: TrackRow, second: TrackRow) -> bool:
    """Whether two passes over one frame saw the same thing."""
    return _overlap(first, second) >= AGREEMENT


class Refiner:
    """Takes one target's `rows` in the order of frames, and mends them in place. Its user removes the old ones."""

    def __init__(self, track_back: TrackBack, keyframes: Iterable[int]) -> None:
        self._track_back, self._keyframes = track_back, set(keyframes)
        self.rows: list[TrackRow] = []

    def mend(self) -> None:
        """To be called after each new row."""
        rows, found = self.rows, len(self.rows) - SETTLING
        if found < 1 or _is_unbroken(rows[found - 1 : found + 1]) or not _is_unbroken(rows[found:]):
            return
        back, joined = self._run_back(found)
        if not joined:  # nothing shows that what was found is the target
            return
        # One unbroken way between two ends on which both agree is likelier than the forward one, which broke.
        wins = _is_unbroken(back.values())
        for at, row in back.items():
            if row.visible and (not rows[at].visible or (wins and not agree(row, rows[at]))) and not self._is_given(at):
                rows[at] = row
        self._bridge(back)

    def _run_back(self, found: int) -> tuple[dict[int, TrackRow], bool]:
        """The backward rows by place in `rows`, from `found` down, and whether they joined the forward track."""
        rows, agreed, lost = self.rows, 0, 0
        anchor = max(range(found, len(rows)), key=lambda at: rows[at].score)  # it may come back half hidden
        back = {found: rows[found]}
        with closing(self._track_back(rows[anchor], range(rows[anchor].frame - 1, rows[0].frame - 1, -1))) as earlier:
            for at, row in zip(range(anchor - 1, -1, -1), earlier, strict=True):
                if at >= found:
                    continue
                back[at] = row
                agreed, lost = (agreed + 1) * agree(row, rows[at]), (lost + 1) * (not row.visible)
                if agreed >= JOINING or lost > PATIENCE or self._is_given(at):
                    break
        return back, agreed >= JOINING or (agreed > 0 and self._is_given(min(back)))

    def _bridge(self, back: dict[int, TrackRow]) -> None:
        rows = self.rows
        for before, after in pairwise(at for at in sorted(back) if rows[at].visible):
            start, end = rows[before], rows[after]
            if after - before > 1 and _can_bridge(start, end):
                for at, row in enumerate(rows[before + 1 : after], before + 1):
                    share = (row.time - start.time) / (end.time - start.time)
                    line = Box(*np.average([start.box, end.box], 0, [1 - share, share]).tolist())
                    # Where both directions guess alike, they know more than a straight line does.
                    box = row.box if iou(row.box, back[at].box) >= AGREEMENT else line
                    rows[at] = replace(row, box=box, polygon=None, mask=None, bridged=True)

    def _is_given(self, at: int) -> bool:
        return self.rows[at].absent or self.rows[at].frame in self._keyframes


def _overlap(first: TrackRow, second: TrackRow) -> float:
    return float(iou(first.box, second.box)) if first.visible and second.visible else 0.0


def _is_unbroken(rows: Iterable[TrackRow]) -> bool:
    return all(_overlap(*pair) >= CONTINUITY for pair in pairwise(rows))


def _can_bridge(start: TrackRow, end: TrackRow) -> bool:
    """Not across a cut or a change of target, after which the box is far away or of another size."""
    small, large = sorted(row.box.area**0.5 for row in (start, end))
    distance = np.hypot(*np.subtract(end.box.centre, start.box.centre))
    is_near = distance <= large * (1 + (end.frame - start.frame) / 2)
    return bool(0 < end.time - start.time <= LONGEST_BRIDGE and large <= 2 * small and is_near)
