"""What is kept of earlier frames, in order to know the target again."""

from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from keepsight.arrays import Array, Floats, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.windows import sample_window, window_around
from keepsight.methods.keepsight.colours import resemblance, scene_colours
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.keepsight.tiles import Thumbnail

SAME_SCENE = 0.87  # the resemblance of two frames' colours, below which there was a cut
GREY_SIZE = 160, 96  # of the pictures whose phases are correlated
SHIFT_GAIN = 0.8  # a shift is believed only if it brings their difference under this share
ROW_STEP = 48  # between the rows by which two frames are compared first
FRESH_FRAMES = 16  # after which a kept frame is compressed, as hundreds of targets may each hold another
_JPEG = cv2.IMWRITE_JPEG_QUALITY, 90, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
_TAPER = np.sqrt(cv2.createHanningWindow(GREY_SIZE, cv2.CV_32F))  # or the pictures' edges would match each other


class Portrait(NamedTuple):
    """How the target looked in one frame."""

    box: Box  # in that frame
    colours: Floats
    thumbnail: Thumbnail
    surroundings: Image  # the content of its search window
    place: Box  # within `surroundings`

    @classmethod
    def of(cls, frame: Image, box: Box, colours: Floats, config: KeepsightConfig) -> Self:
        window, size = window_around(box, config.narrow_factor), config.search_size
        place = box.relative_to(window).placed_in(Box(0, 0, size, size))
        return cls(box, colours, Thumbnail.of(frame, box), sample_window(frame, window, size), place)


class FrameKeeper:
    """Copies frames for reference. The targets that keep the same frame share one copy."""

    def __init__(self) -> None:
        self._last = np.zeros((0, 0, 3), np.uint8)

    def kept(self, frame: Image) -> Image:
        last = self._last
        if not (np.array_equal(last[::ROW_STEP], frame[::ROW_STEP]) and np.array_equal(last, frame)):
            self._last = last = frame.copy()
        return last


class ReferenceFrame:
    """A whole frame that clearly showed the target at `box`, with all that stood beside it."""

    def __init__(self, frame: Image, box: Box) -> None:
        self._stored: Array = frame
        self.box, self.age = box, 0  # frames

    def grow_older(self) -> None:
        """Call once for each later frame."""
        self.age += 1
        if self.age == FRESH_FRAMES:
            _, self._stored = cv2.imencode(".jpg", self._stored, _JPEG)

    def pixels(self) -> Image:
        return self._stored if self.age < FRESH_FRAMES else np.asarray(cv2.imdecode(self._stored, cv2.IMREAD_COLOR))

    def is_scene_of(self, frame: Image) -> bool:
        return resemblance(scene_colours(frame), self._summary[0]) >= SAME_SCENE

    def camera_shift(self, frame: Image) -> Floats:
        """How far (2,) the scene as a whole has moved in `frame`, or zeros where that cannot be told."""
        before, after = self._summary[1], _greys(frame)
        shift, _ = cv2.phaseCorrelate(before - before.mean(), after - after.mean(), _TAPER)
        moved = cv2.warpAffine(before, np.column_stack([np.eye(2), shift]), GREY_SIZE, borderValue=(np.nan,))
        shared = np.isfinite(moved)
        if np.abs(moved - after)[shared].sum() >= SHIFT_GAIN * np.abs(before - after)[shared].sum():
            return np.zeros(2)
        return np.divide(frame.shape[1::-1], GREY_SIZE) * shift

    def expected_in(self, frame: Image) -> Box:
        """Where the target is if only the camera has moved."""
        return Box.at(self.box.centre + self.camera_shift(frame), self.box.w, self.box.h)

    @cached_property
    def _summary(self) -> tuple[Floats, Floats]:
        pixels = self.pixels()
        return scene_colours(pixels), _greys(pixels)


def _greys(frame: Image) -> Floats:
    doubled = cv2.resize(frame, (2 * GREY_SIZE[0], 2 * GREY_SIZE[1]))
    grey = cv2.resize(cv2.cvtColor(doubled, cv2.COLOR_RGB2GRAY), GREY_SIZE, interpolation=cv2.INTER_AREA)
    return grey.astype(np.float32)
