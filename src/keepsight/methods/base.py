"""What every tracking algorithm offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from keepsight.arrays import Floats, Image, Mask
from keepsight.geometry.boxes import Box
from keepsight.runtime.reopening import PickledByName
from keepsight.segmentation.base import Segment
from keepsight.segmentation.outliner import Outliner

State = TypeVar("State")


@dataclass(frozen=True)
class Result:
    """Where the target is in one frame. When it is not `visible`, `box` is the best guess and `mask` is empty."""

    box: Box
    score: float  # from 0 to 1
    visible: bool
    mask: Mask | None = None  # of the whole frame; with `polygon`, only where masks were asked for
    polygon: Floats | None = None  # (4, 2), the corners of the rotated box


class Method(PickledByName, ABC, Generic[State]):
    """A tracking algorithm with its network. All it knows of a target is in a bounded state that pickles."""

    # A method whose `step` fills `mask` and `polygon` names its outliner here, so that the first frame gets them too.
    outliner: Outliner | None = None
    # Paragraphs for an export's README, on how to track with its graphs. Braces in them name settings.
    export_notes: tuple[str, ...] = ()
    # Graphs that run too seldom to be worth quantising.
    rare_graphs: tuple[str, ...] = ("template",)
    float_head = False  # in int8, the head stays in floating point

    @abstractmethod
    def start(self, frame: Image, box: Box) -> State:
        """The state for a new target. The frame is contiguous RGB and the box overlaps it."""

    @abstractmethod
    def step(self, state: State, frame: Image) -> Result:
        """Find the target in the next frame, and update `state` in place. Keep no reference to `frame`."""

    def correct(self, state: State, frame: Image, box: Box) -> State:
        """The state from which to go on, given that the target is at `box` in a frame that `step` may not have seen.

        A method keeps what it has learnt. Only one that cannot part that from the target's place starts again.
        """
        return self.start(frame, box)

    def own_segment(self, state: State) -> Segment | None:
        """The target's mask in the latest frame, from a method that tracks by masks. It replaces a segmenter's."""
        return None

    def step_all(self, states: Sequence[State], frame: Image) -> list[Result]:
        """`step` for several targets in one frame."""
        return [self.step(state, frame) for state in states]
