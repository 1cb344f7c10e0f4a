"""The default tracker with its shipped weights."""

import pickle

import cv2
import numpy as np
import pytest

import keepsight
from keepsight.geometry.boxes import Box, iou
from keepsight.geometry.masks import pixel_span
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.keepsight.recognition import ReferenceFrame
from keepsight.methods.keepsight.search import Detection
from keepsight.methods.keepsight.sweep import sweep_window

CLIP = SyntheticClip(40)
FRAMES = list(CLIP)


@pytest.fixture(scope="module")
def loaded():
    return keepsight.create()


@pytest.fixture
def tracker(loaded):
    started = loaded.spawn()
    started.init(FRAMES[0], CLIP.box(0))
    return started


def test_follows_a_turning_target(tracker):
    results = [tracker.update(frame) for frame in FRAMES[1:]]
    assert all(result.visible for result in results)
    assert iou([result.box for result in results], CLIP.boxes[1:]).mean() > 0.75


@pytest.mark.parametrize("options", [{"precision": "float32"}, {"runtime": "torch"}])
def test_other_forms_of_the_weights_give_nearly_the_same_boxes(tracker, options):
    other = keepsight.create(**options)
    other.init(FRAMES[0], CLIP.box(0))
    assert min(iou(tracker.update(frame).box, other.update(frame).box) for frame in FRAMES[1:8]) > 0.85


def test_identical_frames_give_a_steady_box(tracker):
    boxes = [tracker.update(FRAMES[0]).box for _ in range(30)]
    assert np.abs(np.subtract(boxes, CLIP.box(0))).max() < 0.01


def test_sensor_noise_does_not_make_the_box_wander(tracker):
    rng = np.random.default_rng(0)
    noisy = (np.clip(FRAMES[0] + rng.normal(0, 3, FRAMES[0].shape), 0, 255).astype(np.uint8) for _ in range(40))
    assert iou([tracker.update(frame).box for frame in noisy], CLIP.box(0)).min() > 0.85


@pytest.mark.parametrize("size", [(1, 1), (500, 10), (4, 200)])
def test_tiny_and_thin_targets_move_with_the_picture(loaded, size):
    scene = SyntheticClip(1, 800, 400).image(0)
    box = Box.from_centre(400, 200, *size)
    left, top, right, bottom = np.ceil(box.xyxy).astype(int)
    scene[top:bottom, left:right] = (255, 230, 250)
    tracker = loaded.spawn()
    tracker.init(scene, box)
    for step in range(1, 11):
        result = tracker.update(np.roll(scene, (step, step), (0, 1)))
    assert result.visible
    assert np.all(np.abs(np.subtract(result.box.centre, (410, 210))) < np.maximum(3, np.multiply(size, 0.1)))
    assert np.all(np.abs(np.log(np.divide(result.box[2:], size))) < np.log(1.6))


def test_black_frames_are_not_visible_and_teach_nothing(tracker):
    state = tracker._state
    learnt = pickle.dumps((state.box, state.memory, state.token))
    results = [tracker.update(np.zeros_like(FRAMES[0])) for _ in range(20)]
    assert not any(result.visible for result in results)
    assert pickle.dumps((state.box, state.memory, state.token)) == learnt
    assert iou(tracker.update(FRAMES[1]).box, CLIP.box(1)) > 0.7


def test_a_target_that_leaves_is_reported_lost_at_a_bounded_cost(tracker, monkeypatch):
    network, calls = tracker.method.network, []
    monkeypatch.setattr(tracker.method, "network", lambda *call: calls.append(call[0]) or network(*call))
    for step in range(1, 40):
        calls.clear()
        shift = np.array([[1.0, 0, 12 * step], [0, 1, 0]])
        result = tracker.update(cv2.warpAffine(FRAMES[0], shift, (320, 240), borderValue=(40, 70, 40)))
        assert calls.count("search") <= 7
    assert not result.visible
    assert iou(result.box, (0, 0, 320, 240)) > 0
    assert max(result.box[2:]) < 2 * max(CLIP.box(0)[2:])


def test_a_lost_target_is_found_elsewhere_in_the_frame(loaded):
    frames = [np.pad(frame, ((0, 0), (0, 480), (0, 0)), constant_values=60) for frame in FRAMES[:16]]
    tracker = loaded.spawn()
    tracker.init(frames[0], CLIP.box(0))
    results = [tracker.update(np.roll(frame, 480, 1)) for frame in frames[1:]]
    assert not results[0].visible
    assert results[-1].visible
    assert iou(results[-1].box, np.add(CLIP.box(15), (480, 0, 0, 0))) > 0.6


def test_a_twin_that_stood_beside_the_target_is_not_taken_for_it(loaded):
    twins = np.hstack([FRAMES[0], FRAMES[0]])
    alone = np.hstack([FRAMES[1], FRAMES[1]])
    alone[pixel_span(Box(*CLIP.box(1)), alone.shape)] = 60
    searcher, box = loaded.method.searcher, Box(*CLIP.box(0))
    twin = Detection(Box(*np.add(CLIP.box(1), (320, 0, 0, 0))), 0.8)
    assert not ReferenceFrame(twins, box).confirms(searcher, alone, twin)
    assert ReferenceFrame(np.roll(alone, 320, 1), box).confirms(searcher, alone, twin)


def test_the_state_does_not_grow(tracker):
    def size_after(frames):
        for frame in frames:
            tracker.update(frame)
        return len(pickle.dumps(tracker._state))

    assert size_after(FRAMES[1:20]) == pytest.approx(size_after(FRAMES[20:]), abs=1000)


def test_the_sweep_starts_nearby_and_covers_the_frame():
    last = Box(500, 20, 100, 100)
    assert iou(sweep_window(last, 0, 640, 360), last) > 0.3
    seen = np.zeros((360, 640), bool)
    for turn in range(60):
        left, top, right, bottom = np.clip(sweep_window(last, turn, 640, 360).xyxy, 0, None).round().astype(int)
        seen[top:bottom, left:right] = True
    assert seen.all()
