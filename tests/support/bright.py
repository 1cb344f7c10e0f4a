"""A tracker that costs nothing and is exact on generated frames: it finds what is bright near the last box."""

from dataclasses import dataclass

import numpy as np
import pytest

from keepsight.geometry.masks import mask_box, pixel_span
from keepsight.methods.base import Method, Result
from keepsight.methods.entry import Entry
from keepsight.methods.registry import TRACKERS


@dataclass(frozen=True)
class BrightConfig:
    level: int = 160  # of the red channel


class Bright(Method):
    def __init__(self, config):
        self.config = config

    def start(self, frame, box):
        return [box]

    def step(self, state, frame):
        near = np.zeros(frame.shape[:2], bool)
        near[pixel_span(state[0].scaled(1.6, 1.6), frame.shape)] = True
        box = mask_box(near & (frame[..., 0] > self.config.level))
        state[0] = box or state[0]
        return Result(state[0], 0.75 if box else 0.0, box is not None)


ENTRY = Entry("bright", "", BrightConfig(), "tests.support.bright:Bright")


@pytest.fixture(autouse=True)
def bright_tracker(monkeypatch):
    """Import this into a test module to register the tracker "bright" there."""
    monkeypatch.setitem(TRACKERS, "bright", ENTRY)
