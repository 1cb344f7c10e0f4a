import numpy as np
import pytest

from keepsight.geometry.boxes import Box
from keepsight.tracks.changes import ChangeDetector

STILL = Box(16, 16, 32, 32)
PICTURES = np.random.default_rng(0).integers(0, 256, (2, 16, 16, 3), np.uint8).repeat(4, 1).repeat(4, 2)


def marks(boxes, images=None):
    detector, images = ChangeDetector(), [None] * len(boxes) if images is None else images
    return {frame: kind for frame, kind in enumerate(map(detector.sudden, boxes, images)) if kind}


@pytest.mark.parametrize(("box", "kind"), [(STILL._replace(x=28), "place"), (STILL.scaled(1, 1.5), "size")])
def test_a_sudden_change_is_marked_once(box, kind):
    assert marks([STILL] * 9 + [box] * 9) == {9: kind}


def test_another_picture_is_marked_and_a_brighter_one_is_not():
    first, second = PICTURES // 2
    assert marks([STILL] * 9, [first] * 3 + [first + 60] * 3 + [second] * 3) == {6: "appearance"}


@pytest.mark.parametrize("path", [lambda frame: 30 * frame, lambda frame: 12 * (frame % 2)])
def test_a_fast_or_a_shaking_target_is_marked_only_until_that_is_its_habit(path):
    assert max(marks([STILL._replace(x=path(frame)) for frame in range(40)])) < 7
