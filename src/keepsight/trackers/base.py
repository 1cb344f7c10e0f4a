"""What all trackers share: the interface, and the checks on what users pass in."""

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, Literal, Self, TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from keepsight.arrays import Floats, Image, Mask
from keepsight.errors import InputError, KeepsightError
from keepsight.geometry.boxes import Box

State = TypeVar("State")
Color = Literal["rgb", "bgr"]
MAX_FRAME_SIDE = 16384


@dataclass(frozen=True)
class Result:
    """Where the target is in one frame. When it is not `visible`, `box` is the best guess."""

    box: Box
    score: float  # from 0 to 1
    visible: bool
    mask: Mask | None = None  # of the whole frame; with `polygon`, only where masks were asked for
    polygon: Floats | None = None  # (4, 2), the corners of the rotated box


class Method(ABC, Generic[State]):
    """A tracking algorithm with its network. All that it knows about a target is in the state, which is bounded."""

    @abstractmethod
    def start(self, frame: Image, box: Box) -> State:
        """The state for a new target. The frame is contiguous RGB and the box overlaps it."""

    @abstractmethod
    def step(self, state: State, frame: Image) -> Result:
        """Find the target in the next frame, and update `state` in place. Keep no reference to `frame`."""


class Tracker:
    """Follows one target: call `init` on a first frame, then `update` on each later one."""

    def __init__(self, method: Method[State], color: Color = "rgb") -> None:
        if color not in ("rgb", "bgr"):
            raise InputError(f'color must be "rgb" or "bgr", not {color!r}')
        self.method, self._color = method, color
        self._state: State | None = None
        self._frame_shape: tuple[int, ...] = ()

    def init(self, frame: Image, box: ArrayLike) -> Result:
        """Forget any earlier target and follow the one in `box` (x, y, w, h). Returns this frame's result."""
        frame = self._as_rgb(frame)
        start = checked_box(box, width=frame.shape[1], height=frame.shape[0])
        self._state, self._frame_shape = self.method.start(frame, start), frame.shape
        return Result(start, 1.0, True)

    def update(self, frame: Image) -> Result:
        """Find the target in the next frame."""
        if self._state is None:
            raise KeepsightError("call init(frame, box) before update(frame)")
        frame = self._as_rgb(frame)
        if frame.shape != self._frame_shape:
            (height, width, _), (first_height, first_width, _) = frame.shape, self._frame_shape
            raise InputError(
                f"this frame is {width}x{height}, but the one given to init was {first_width}x{first_height}"
            )
        return self.method.step(self._state, frame)

    def spawn(self) -> Self:
        """A tracker for another target that shares this one's weights and settings."""
        twin = copy.copy(self)
        twin._state = None
        return twin

    def _as_rgb(self, frame: Image) -> Image:
        expected = "a frame must be a uint8 NumPy array of shape (height, width, 3), or grey or with alpha"
        if not isinstance(frame, np.ndarray):
            raise InputError(f"{expected}; got {type(frame).__name__}")
        if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,), (4,)) or not frame.size:
            raise InputError(f"{expected}; got {frame.dtype} of shape {frame.shape}")
        if max(frame.shape) > MAX_FRAME_SIDE:
            raise InputError(f"the frame is {frame.shape[1]}x{frame.shape[0]}; the limit is {MAX_FRAME_SIDE} px a side")
        if frame.shape[2:] in ((), (1,)):
            return cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
        if self._color == "bgr":
            return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        return np.ascontiguousarray(frame[..., :3])


def checked_box(values: ArrayLike, *, width: int, height: int) -> Box:
    """The box, if a target can start from it in a frame of that size."""
    try:
        box = Box(*np.asarray(values, np.float64).ravel().tolist())
    except (TypeError, ValueError) as error:
        raise InputError(f"a box is four numbers (x, y, w, h); got {values!r}") from error
    if not all(map(math.isfinite, box)):
        problem = "is not made of finite numbers"
    elif min(box.w, box.h) <= 0:
        problem = "has no area"
    elif box.x >= width or box.y >= height or box.x + box.w <= 0 or box.y + box.h <= 0:
        problem = "lies wholly outside the frame"
    elif max(box.w, box.h) > 4 * max(width, height):
        problem = "is over four times as large as the frame"
    else:
        return box
    raise InputError(f"box {','.join(f'{value:g}' for value in box)} {problem}; the frame is {width}x{height}")
