"""What all trackers share: the interface, and the checks on what users pass in."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Generic, Literal, Self, TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from keepsight.arrays import Floats, Image, Mask
from keepsight.errors import InputError, KeepsightError
from keepsight.geometry.boxes import Box
from keepsight.geometry.polygons import box_corners
from keepsight.media.frames import check_size
from keepsight.segmentation.outliner import Outliner
from keepsight.trackers.starts import checked_start

State = TypeVar("State")
Color = Literal["rgb", "bgr"]


@dataclass(frozen=True)
class Result:
    """Where the target is in one frame. When it is not `visible`, `box` is the best guess and `mask` is empty."""

    box: Box
    score: float  # from 0 to 1
    visible: bool
    mask: Mask | None = None  # of the whole frame; with `polygon`, only where masks were asked for
    polygon: Floats | None = None  # (4, 2), the corners of the rotated box


class Method(ABC, Generic[State]):
    """A tracking algorithm with its network. All that it knows about a target is in the state, which is bounded."""

    # A method whose `step` fills `mask` and `polygon` names its outliner here, so that the first frame gets them too.
    outliner: Outliner | None = None

    @abstractmethod
    def start(self, frame: Image, box: Box) -> State:
        """The state for a new target. The frame is contiguous RGB and the box overlaps it."""

    @abstractmethod
    def step(self, state: State, frame: Image) -> Result:
        """Find the target in the next frame, and update `state` in place. Keep no reference to `frame`."""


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
        self._frame_shape: tuple[int, ...] = ()

    def init(self, frame: Image, region: ArrayLike) -> Result:
        """Forget any earlier target and follow the one in `region`. Returns this frame's result.

        Args:
            region: a box (x, y, w, h), a polygon of eight numbers or of points (n, 2), or a mask of the frame's size.
                Tracking starts from the upright box around it.
        """
        frame = self._as_rgb(frame)
        box, polygon, mask = checked_start(region, width=frame.shape[1], height=frame.shape[0])
        self._state, self._frame_shape = self.method.start(frame, box), frame.shape
        if self.outliner is None:
            return Result(box, 1.0, True)
        if mask is not None:
            outline = self.outliner.outline_mask(mask, box)
        elif polygon is not None:
            outline = self.outliner.outline_polygon(frame, polygon)
        else:
            outline = self.outliner.outline(frame, box)
        return Result(box, 1.0, True, outline.mask, outline.polygon)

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
        result = self.method.step(self._state, frame)
        if self.outliner is None:
            return result
        if not result.visible:
            return replace(result, mask=np.zeros(frame.shape[:2], bool), polygon=box_corners(result.box))
        if result.mask is not None:
            return result
        outline = self.outliner.outline(frame, result.box)
        return replace(result, mask=outline.mask, polygon=outline.polygon)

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
        check_size(frame.shape[1], frame.shape[0], "the frame")
        if frame.shape[2:] in ((), (1,)):
            return cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
        if self._color == "bgr":
            return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        return np.ascontiguousarray(frame[..., :3])
