"""Driving a tracker over a stretch of a sequence, with a clock on it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from keepsight.arrays import Array
from keepsight.datasets import Sequence
from keepsight.errors import refusals_from
from keepsight.methods.base import Result
from keepsight.tracker import Tracker


@dataclass
class Follower:
    """Times the tracker alone, without reading or decoding frames.

    Attributes:
        masks: the tracker gives masks, so it starts from the truth's mask or polygon rather than its box.
        seconds: the time of each call so far, starts included.
        update_seconds: the same without the starts.
    """

    tracker: Tracker
    masks: bool = False
    seconds: list[float] = field(default_factory=list)
    update_seconds: list[float] = field(default_factory=list)

    def follow(self, sequence: Sequence, frames: range) -> Iterator[Result]:
        """Start from the truth in the first of `frames`, and give a result for each of them."""
        start = self._start_region(sequence, frames[0])
        for index, image in zip(frames, sequence.frames.read(frames), strict=True):
            began = time.perf_counter()
            with refusals_from(f"frame {index}"):
                result = self.tracker.init(image, start) if index == frames[0] else self.tracker.update(image)
            self.seconds.append(time.perf_counter() - began)
            if index != frames[0]:
                self.update_seconds.append(self.seconds[-1])
            yield result

    def _start_region(self, sequence: Sequence, index: int) -> Array:
        if self.masks and sequence.masks is not None:
            return sequence.masks[index]
        region = sequence.region(index)
        return region if self.masks and not isinstance(region, tuple) else sequence.boxes[index]
