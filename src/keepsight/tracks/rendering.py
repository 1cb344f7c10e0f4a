"""A saved track on its video: drawn, blurred out, or followed by a crop."""

import dataclasses
import math
from collections.abc import Generator, Iterable
from itertools import groupby

import cv2
import numpy as np

from keepsight.arrays import Array, Image
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import pixel_span
from keepsight.media.footage import Footage
from keepsight.media.frames import Frame
from keepsight.tracks.following import Step
from keepsight.tracks.recording import annotated
from keepsight.tracks.saved import SavedTrack
from keepsight.tracks.work import unpacked_result

BLUR_MARGIN = 1.25  # a tracked box is seldom exact
BLUR_CELLS = 4  # along each side; all that is left of the target is their mean colours
CROP_MARGIN = 1.5
STEADYING = 0.2  # seconds; the deviation of the Gaussian that smooths a crop's path


@dataclasses.dataclass(frozen=True)
class Crop:
    width: int
    height: int
    corners: Array  # (frames, 2): left and top, in whole pixels

    def of(self, frame: Frame) -> Image:
        left, top = self.corners[frame.index]
        return np.ascontiguousarray(frame.image[top : top + self.height, left : left + self.width])


def render(
    frames: Iterable[Frame], track: SavedTrack, *, draw: bool, blur: bool, crop: Crop | None
) -> Generator[Step, None, None]:
    """The finished frames, as steps with nothing left to draw."""
    groups = groupby(track.entries(), lambda entry: entry.row.frame)
    number, group = next(groups)
    for frame in frames:
        while number < frame.index:
            number, group = next(groups, (2**62, iter(())))
        entries = [entry for entry in group if not entry.absent] if number == frame.index else []
        if blur:
            for entry in entries:  # also where the tracker has only a guess
                blur_box(frame.image, entry.row.box)
        if draw:
            results = {entry.row.target: unpacked_result(entry.row, frame) for entry in entries}
            frame = annotated(Step(frame, results, track.labels))
        yield Step(dataclasses.replace(frame, image=crop.of(frame)) if crop else frame, {})


def blur_box(image: Image, box: Box) -> None:
    """In place. Unlike a Gaussian blur, this cannot be sharpened back."""
    if (patch := image[pixel_span(box.scaled(BLUR_MARGIN, BLUR_MARGIN), image.shape)]).size:
        cells = [min(BLUR_CELLS, math.ceil(side / BLUR_CELLS)) for side in patch.shape[1::-1]]
        coarse = cv2.resize(patch, cells, interpolation=cv2.INTER_AREA)
        patch[:] = cv2.resize(coarse, patch.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def check_covered(track: SavedTrack, numbers: range) -> None:
    """Refuse to blur if a target would show because it was not tracked."""
    for label in track.labels:
        known = np.zeros(numbers.stop, bool)
        known[[row.frame for row in track.rows(label) if row.frame < numbers.stop]] = True
        for stretch in [range(numbers.start), *track.absences(label)]:
            known[stretch.start : stretch.stop] = True
        if len(gaps := np.flatnonzero(~known)):
            raise InputError(
                f"{label!r} has no box in {len(gaps)} frames, from frame {gaps[0]}, and would not be blurred there; "
                "track them, leave them out with --start and --end, or pass --allow-gaps"
            )


def following_crop(track: SavedTrack, footage: Footage, size: tuple[int, int] | None = None) -> Crop:
    """A window of one size that glides after the target, and across the stretches in which it is lost."""
    if len(track.labels) > 1:
        raise InputError(f"a crop follows one target; choose with --target from {', '.join(map(repr, track.labels))}")
    seen = np.fromiter(((row.frame, *row.box.centre, *row.box[2:]) for row in track.rows() if row.visible), (float, 5))
    if not len(seen):
        raise InputError(f"{track.labels[0]!r} is never visible, so there is nothing to follow")
    whole = np.array([footage.width, footage.height])
    if size is not None and (whole < size).any():
        raise InputError(f"a crop of {size[0]}x{size[1]} does not fit in the video's {whole[0]}x{whole[1]}")
    # Sides are even, since more players can show such a video.
    sides = np.array(size or np.minimum(2 * np.ceil(CROP_MARGIN * seen[:, 3:].max(0).clip(8) / 2), whole), int)
    path = np.column_stack([np.interp(np.arange(footage.length), seen[:, 0], column) for column in seen[:, 1:].T])
    centres, slack = np.ascontiguousarray(path[:, :2]), np.maximum(sides - path[:, 2:], 0) / 2
    spread = STEADYING * float(footage.playback.rate)
    kernel = 1, 2 * min(math.ceil(3 * spread), footage.length) + 1
    steady = cv2.GaussianBlur(centres, kernel, 1, sigmaY=spread, borderType=cv2.BORDER_REPLICATE)
    corners = steady.clip(centres - slack, centres + slack) - sides / 2
    return Crop(int(sides[0]), int(sides[1]), corners.round().clip(0, whole - sides).astype(int))
