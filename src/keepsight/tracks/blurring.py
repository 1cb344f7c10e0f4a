"""Hiding targets. Where it is not known where one is, the whole frame is hidden."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from keepsight.arrays import Image
from keepsight.errors import InputError
from keepsight.formats.track_csv import TrackRow
from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import pixel_span
from keepsight.geometry.polygons import box_corners
from keepsight.media.footage import Footage
from keepsight.tracks.saved import SavedTrack

BLUR_MARGIN = 1.25  # a tracked box is seldom exact
BLUR_CELLS = 4  # along each side; all that is left of the target is their mean colours

Reason = Literal["untracked", "lost", "bridged"]
_REASONS: tuple[Reason, ...] = ("untracked", "lost", "bridged")
_KNOWN = len(_REASONS)


class Stretch(NamedTuple):
    """Frames in which a target could be anywhere."""

    label: str
    frames: range
    reason: Reason


def whole_blurs(track: SavedTrack, frames: range, absent: Sequence[range] = ()) -> list[Stretch]:
    """Among `frames`, where each target is neither seen nor marked absent, in the track or by `absent`."""
    stretches = []
    for label in track.labels:
        reasons = np.full(frames.stop, _REASONS.index("untracked"), np.int8)
        for row in track.rows(label):
            if row.frame >= frames.stop:
                break
            reasons[row.frame] = _KNOWN if is_located(row) else _REASONS.index("bridged" if row.bridged else "lost")
        for marked in (range(frames.start), *track.absences(label), *absent):
            reasons[marked.start : marked.stop] = _KNOWN
        edges = np.flatnonzero(np.diff(reasons, prepend=-1, append=-1)).tolist()
        runs = map(range, edges, edges[1:])
        stretches += [Stretch(label, run, _REASONS[reasons[run.start]]) for run in runs if reasons[run.start] != _KNOWN]
    return sorted(stretches, key=lambda stretch: stretch.frames.start)


def is_located(row: TrackRow) -> bool:
    """A box that covers no pixel of the frame hides nothing, whatever its row says."""
    width, height = row.frame_size or (math.inf, math.inf)
    left, top, right, bottom = row.box.xyxy
    return row.state == "seen" and min(min(right, width) - max(left, 0), min(bottom, height) - max(top, 0)) >= 1


def blur_target(image: Image, row: TrackRow, neighbours: Iterable[TrackRow]) -> None:
    """In place, with its places in the frames before and after: a fast target smears, and a tracker lags behind it."""
    points = [box_corners(each.box.scaled(BLUR_MARGIN, BLUR_MARGIN)) for each in (row, *filter(is_located, neighbours))]
    if len(points) == 2:  # at an end of the track, the motion is taken to go on
        points.append(2 * points[0] - points[1])
    if row.polygon is not None:
        points.append(row.polygon)
    if row.mask is not None and row.mask.w:
        points.append(box_corners(Box(*row.mask[:4])))
    blur(image[pixel_span(Box.around(np.concatenate(points)), image.shape)])


def blur(patch: Image) -> None:
    """In place. Unlike a Gaussian blur, this cannot be sharpened back."""
    if patch.size:
        cells = [min(BLUR_CELLS, math.ceil(side / BLUR_CELLS)) for side in patch.shape[1::-1]]
        coarse = cv2.resize(patch, cells, interpolation=cv2.INTER_AREA)
        patch[:] = cv2.resize(coarse, patch.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def check_timing(track: SavedTrack, footage: Footage) -> None:
    """Refuse a track from a copy with another frame rate, whose boxes would come too early or too late."""
    if not track.states_size:  # it may not be ours, and its times may mean nothing
        return
    astray = row = None
    for row in track.rows():
        if astray is None and abs(row.time - footage.time(row.frame)) > 1.5 / footage.playback.rate:
            astray = row
    # One that ends where the video does counts the same frames, and only calls their times something else.
    if astray is not None and row is not None and row.frame != footage.length - 1:
        raise InputError(
            f"the track has frame {astray.frame} at {astray.time:.2f} s, and {footage.path} has it at "
            f"{footage.time(astray.frame):.2f} s, so the wrong place could be blurred; "
            "track this copy, or pass the --fps that the track was made with"
        )
