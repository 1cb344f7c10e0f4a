import cv2
import numpy as np
import pytest

import keepsight
from keepsight.geometry.boxes import iou
from keepsight.media.synthetic import SyntheticClip
from tests.support.bright import Bright, bright_tracker  # noqa: F401
from tests.support.videos import square_frames


@pytest.mark.parametrize("create", [cv2.TrackerCSRT_create, keepsight.opencv.create])
def test_one_program_runs_on_csrt_and_on_ours(create):
    clip, tracker = SyntheticClip(8), create()
    first, *later = (cv2.cvtColor(image, cv2.COLOR_RGB2BGR) for image in clip)
    assert tracker.init(image=first, boundingBox=tuple(map(round, clip.box(0)))) is None
    for image in later:
        found, box = tracker.update(image=image)
    assert (found is True, type(box), set(map(type, box))) == (True, tuple, {int})
    assert iou(box, clip.box(7)) > 0.7


def test_images_are_bgr_and_a_lost_target_has_no_box():
    tracker, frames = keepsight.opencv.create("bright"), square_frames(2)
    tracker.init(frames[0] * np.uint8([0, 0, 1]), (8, 10, 12, 12))
    assert tracker.update(frames[1] * np.uint8([0, 0, 1])) == (True, (10, 10, 12, 12))
    assert tracker.getTrackingScore() == 0.75
    assert tracker.update(frames[1] * np.uint8([1, 0, 0])) == (False, (0, 0, 0, 0))


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ((-3.2, 40.6, 10, 20), (True, (0, 41, 7, 7))),
        ((63.8, 5.1, 9, 0.2), (True, (63, 5, 1, 1))),
        ((70, 5, 9, 9), (False, (0, 0, 0, 0))),
    ],
)
def test_a_box_always_slices_some_of_the_image(monkeypatch, box, expected):
    monkeypatch.setattr(Bright, "step", lambda *_: keepsight.Result(keepsight.Box(*box), 1, True))
    tracker, (frame,) = keepsight.opencv.create("bright"), square_frames(1)
    tracker.init(frame, (8, 10, 12, 12))
    assert tracker.update(frame) == expected
