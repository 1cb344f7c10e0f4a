"""What all segmenters share."""

from typing import NamedTuple, Protocol, runtime_checkable

from keepsight.arrays import Array, Floats, Image
from keepsight.geometry.boxes import Box


class Segment(NamedTuple):
    """A mask at a segmenter's own resolution, so that working on it costs the same in a frame of any size."""

    logits: Floats  # (rows, columns) float32, positive on the object
    window: Box  # the part of the frame that they cover; it may reach beyond the frame


class Segmenter(Protocol):
    """It holds no target state, and may be called from several threads."""

    def segment(self, frame: Image, box: Box) -> Segment:
        """Mask the object that `box` is drawn around."""


@runtime_checkable
class DescribingSegmenter(Protocol):
    """A segmenter that compares each frame with the first. Whoever follows the target keeps its description."""

    def describe(self, frame: Image, box: Box) -> Array: ...

    def segment(self, frame: Image, box: Box, description: Array | None = None) -> Segment:
        """Without a description, the frame is compared with itself."""
