"""What the exports for video editors share."""

import math
from itertools import pairwise

from keepsight.formats.exports.base import Track
from keepsight.formats.track_csv import TrackRow
from keepsight.geometry.boxes import Box

_ROUNDING = 0.0011  # seconds; some containers keep their times in whole milliseconds


def timeline(track: Track, label: str, rate: float) -> dict[int, Box]:
    """The target's box in each of an editor's frames that shows it, counted from 0.

    Editors play a video at a constant `rate`, each frame of theirs showing the latest of ours. So where the video's own
    rate varies, a box may come twice or not at all.
    """
    rows = list(track.rows(label))
    interval = rows[-1].time / max(rows[-1].frame, 1)
    if all(abs(row.time - row.frame * interval) <= _ROUNDING for row in rows):  # also if --fps set the times
        return {row.frame: row.box for row in rows if _is_placed(row)}
    boxes = {}
    for row, following in pairwise([*rows, rows[-1]]):
        first, stop = (math.ceil((each.time - _ROUNDING) * rate) for each in (row, following))
        if _is_placed(row):
            boxes.update(dict.fromkeys(range(first, stop if following.frame == row.frame + 1 else first + 1), row.box))
    return boxes


def shown_changes(boxes: dict[int, Box]) -> dict[int, bool]:
    """Whether the target is shown, at frame 0 and on both sides of every change, for editors that blend keyframes."""
    edges = {frame + step for frame in boxes for step in (-1, 1) if frame + step not in boxes}
    frames = {0} | edges | {edge + step for edge in edges for step in (-1, 1) if edge + step in boxes}
    return {frame: frame in boxes for frame in sorted(frames) if frame >= 0}


def _is_placed(row: TrackRow) -> bool:
    return row.state in ("seen", "bridged")
