"""The tracker that users hold: a method, one target's state, and the checks on what they pass in."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, Self, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike

from keepsight.arrays import Array, Image
from keepsight.errors import InputError, KeepsightError
from keepsight.geometry.boxes import Box
from keepsight.geometry.polygons import box_corners
from keepsight.geometry.starts import Start, checked_start
from keepsight.media.frames import check_size
from keepsight.methods.base import Method, Result, State
from keepsight.segmentation.outliner import Outline, Outliner

Color = Literal["rgb", "bgr"]


class Tracker:
    """Follows one target: call `init` on a first frame, then `update` on each later one.

    With an `outliner`, results also carry a mask and a rotated box. The upright boxes stay the same.
    """

    def __init__(self, method: Method[State], color: Color = "rgb", outliner: Outliner | None = None) -> None:
        if color not in ("rgb", "bgr"):
            raise InputError(f'color must be "rgb" or "bgr", not {color!r}')
        self.method, self._color = method, color
        self.outliner = method.outliner or outliner
        self._state: State | None = None
        self._description: Array | None = None  # of the target, for a segmenter that compares with the first frame
        self._frame_shape: tuple[int, ...] = ()
        self._box = Box(0, 0, 0, 0)  # of the last result

    def init(self, frame: Image, region: ArrayLike) -> Result:
        """Forget any earlier target and follow the one in `region`. Returns this frame's result.

        Args:
            region: a box (x, y, w, h), a polygon of eight numbers or of points (n, 2), or a mask of the frame's size.
                Tracking starts from the upright box around it.
        """
        frame = _as_rgb(frame, self._color)
        start = checked_start(region, width=frame.shape[1], height=frame.shape[0])
        self._state, self._frame_shape = self.method.start(frame, start.box), frame.shape
        self._description = self.outliner.describe(frame, start.box) if self.outliner else None
        return self._given(frame, start)

    def correct(self, frame: Image, region: ArrayLike) -> Result:
        """Go on from a person's or a detector's `region`, and keep what was learnt. Returns this frame's result.

        The frame may be the last one given to `update`, or any other of the video. The next `update` takes a neighbour.
        """
        frame = _as_rgb(frame, self._color)
        self._check_next(frame, "correct(frame, box)")
        start = checked_start(region, width=frame.shape[1], height=frame.shape[0])
        self._state = self.method.correct(cast(Any, self._state), frame, start.box)
        return self._given(frame, start)

    def _given(self, frame: Image, start: Start) -> Result:
        box, polygon, mask = start
        self._box = box
        if self.outliner is None:
            return Result(box, 1.0, True)
        if mask is not None:
            outline = self.outliner.outline_mask(mask, box)
        elif polygon is not None:
            outline = self.outliner.outline_polygon(frame, polygon)
        else:
            outline = self._outline(self.outliner, frame, box)
        return Result(box, 1.0, True, outline.mask, outline.polygon)

    def update(self, frame: Image) -> Result:
        """Find the target in the next frame."""
        return update_all([self], frame)[0]

    def skip(self, frame: Image) -> Result:
        """The result for a frame that cannot be trusted: the last box, not visible. The tracker stays as it was."""
        self._check_next(frame := _as_rgb(frame, self._color), "skip(frame)")
        return self._outlined(frame, Result(self._box, 0.0, False))

    def spawn(self) -> Self:
        """A tracker for another target that shares this one's weights and settings."""
        twin = copy.copy(self)
        twin._state = None
        return twin

    def _check_next(self, frame: Image, call: str = "update(frame)") -> None:
        if self._state is None:
            raise KeepsightError(f"call init(frame, box) before {call}")
        if frame.shape != self._frame_shape:
            (height, width, _), (first_height, first_width, _) = frame.shape, self._frame_shape
            raise InputError(
                f"this frame is {width}x{height}, but the one given to init was {first_width}x{first_height}"
            )

    def _outlined(self, frame: Image, result: Result) -> Result:
        self._box = result.box
        if self.outliner is None:
            return result
        if not result.visible:
            return replace(result, mask=np.zeros(frame.shape[:2], bool), polygon=box_corners(result.box))
        if result.mask is not None:
            return result
        outline = self._outline(self.outliner, frame, result.box)
        return replace(result, mask=outline.mask, polygon=outline.polygon)

    def _outline(self, outliner: Outliner, frame: Image, box: Box) -> Outline:
        segment = self.method.own_segment(cast(Any, self._state))
        if segment is None:
            return outliner.outline(frame, box, self._description)
        return outliner.trace(segment, box, frame.shape)


def update_all(trackers: Iterable[Tracker], frame: Image) -> list[Result]:
    """`update` each tracker with the same frame, as a batch. They must all come from one tracker, by `spawn`."""
    if not (trackers := list(trackers)):
        return []
    first = trackers[0]
    if any((each.method, each._color) != (first.method, first._color) for each in trackers):
        raise InputError("trackers that are updated together must come from one tracker, by spawn()")
    if len(set(trackers)) < len(trackers):
        raise InputError("a tracker is listed twice; spawn() one for each target")
    frame = _as_rgb(frame, first._color)
    for tracker in trackers:
        tracker._check_next(frame)
    results = first.method.step_all([cast(Any, tracker._state) for tracker in trackers], frame)
    return [tracker._outlined(frame, result) for tracker, result in zip(trackers, results, strict=True)]


def _as_rgb(image: Image, color: Color) -> Image:
    expected = "a frame must be a uint8 NumPy array of shape (height, width, 3), or grey or with alpha"
    if not isinstance(image, np.ndarray):
        raise InputError(f"{expected}; got {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise InputError(f"{expected}; got {image.dtype} of shape {image.shape}")
    height, width, channels = (*image.shape, 1)[:3]
    check_size(width, height, "the frame")
    if (color, channels) == ("rgb", 3):
        return np.ascontiguousarray(image)
    code = cv2.COLOR_GRAY2RGB if channels == 1 else cv2.COLOR_BGR2RGB if color == "bgr" else cv2.COLOR_RGBA2RGB
    return cv2.cvtColor(image, code)
