"""What the exports for video editors share."""

import math
from itertools import pairwise
from typing import NamedTuple

from keepsight.errors import InputError
from keepsight.formats.exports.base import Track
from keepsight.formats.track_csv import TrackRow
from keepsight.geometry.boxes import Box

_ROUNDING = 0.0011  # seconds; some containers keep their times in whole milliseconds


class Clip(NamedTuple):
    name: str  # of the video's file; empty if unknown
    width: int
    height: int
    rate: float  # the constant one at which an editor plays it


def clip_of(track: Track) -> Clip:
    """Without the video, a CSV's own columns do, if its frames are evenly timed."""
    if video := track.video:
        return Clip(video.name, video.width, video.height, video.rate)
    rows = list(track.rows())
    if rows[-1].frame_size is None or rows[-1].time <= 0 or not _is_even(rows):
        raise InputError("this CSV does not tell the video's size or constant rate; name the video with --source")
    return Clip("", *rows[-1].frame_size, rows[-1].frame / rows[-1].time)


def timeline(track: Track, label: str, rate: float) -> dict[int, Box]:
    """The target's box in each of an editor's frames that shows it, counted from 0.

    Editors play a video at a constant `rate`, each frame of theirs showing the latest of ours. So where the video's own
    rate varies, a box may come twice or not at all.
    """
    rows = list(track.rows(label))
    if _is_even(rows):  # also if --fps set the times
        return {row.frame: row.box for row in rows if _is_placed(row)}
    boxes: dict[int, Box] = {}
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


def _is_even(rows: list[TrackRow]) -> bool:
    interval = rows[-1].time / max(rows[-1].frame, 1)
    return all(abs(row.time - row.frame * interval) <= _ROUNDING for row in rows)


def _is_placed(row: TrackRow) -> bool:
    return row.state in ("seen", "bridged")
