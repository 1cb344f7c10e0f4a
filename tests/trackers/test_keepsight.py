"""The default tracker with its shipped weights."""

import pickle

import cv2
import numpy as np
import pytest

import keepsight
from keepsight.datasets import find_datasets
from keepsight.geometry.boxes import Box, iou
from keepsight.geometry.masks import pixel_span
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.keepsight.recognition import Identity
from keepsight.methods.keepsight.references import Portrait, ReferenceFrame
from keepsight.methods.keepsight.search import Detection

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


@pytest.fixture
def calls(tracker, monkeypatch):
    """The names of the graphs that were run."""
    network, names = tracker.method.network, []
    monkeypatch.setattr(tracker.method, "network", lambda *call: names.append(call[0]) or network(*call))
    return names


def noisy(frame, rng):
    return np.clip(frame + rng.normal(0.5, 3, frame.shape), 0, 255).astype(np.uint8)


def shifted(frame, x, y, **options):
    return cv2.warpAffine(
        frame, np.array([[1.0, 0, x], [0, 1, y]]), frame.shape[1::-1], flags=cv2.INTER_LANCZOS4, **options
    )


@pytest.mark.parametrize("name", ["keepsight-s", "keepsight-n"])
def test_follows_a_turning_target(name):
    tracker = keepsight.create(name)
    tracker.init(FRAMES[0], CLIP.box(0))
    results = [tracker.update(frame) for frame in FRAMES[1:]]
    assert all(result.visible for result in results)
    assert iou([result.box for result in results], CLIP.boxes[1:]).mean() > 0.75


@pytest.mark.parametrize("options", [{"precision": "float32"}, {"runtime": "torch"}])
def test_other_forms_of_the_weights_give_nearly_the_same_boxes(tracker, options):
    other = keepsight.create(**options)
    other.init(FRAMES[0], CLIP.box(0))
    assert min(iou(tracker.update(frame).box, other.update(frame).box) for frame in FRAMES[1:8]) > 0.9


@pytest.mark.parametrize(("name", "least"), [("keepsight-s", 0.73), ("keepsight-n", 0.7)])
def test_the_shipped_weights_track_real_clips(shared, name, least):
    (otb,), tracker, overlaps = find_datasets(shared / "data/dev/otb"), keepsight.create(name), []
    for sequence in otb.only(["Bird2", "Crossing", "DragonBaby", "Human7", "Jogging.2"]).sequences:
        first, *later = sequence.frames.read(range(99))
        tracker.init(first, sequence.boxes[0])
        overlaps.append(iou([tracker.update(frame).box for frame in later], sequence.boxes[1:99]).mean())
    assert len(overlaps) == 5
    assert np.mean(overlaps) > least


@pytest.mark.parametrize(("interval", "searches"), [(1, 40), (8, 7)])
def test_sensor_noise_does_not_move_the_box_however_often_the_network_runs(interval, searches, monkeypatch):
    tracker, rng, calls = keepsight.create(network_interval=interval), np.random.default_rng(0), []
    tracker.init(noisy(FRAMES[0], rng), CLIP.box(0))
    network = tracker.method.network
    monkeypatch.setattr(tracker.method, "network", lambda *call: calls.append(call[0]) or network(*call))
    results = [tracker.update(noisy(FRAMES[0], rng)) for _ in range(40)]
    assert calls == ["search"] * searches
    assert np.abs(np.subtract([result.box for result in results], CLIP.box(0))).max() < 0.05
    assert all(result.visible and 0.5 < result.score < 1 for result in results)


@pytest.mark.parametrize("seed", range(3))
def test_a_sliding_picture_is_followed_to_a_tenth_of_a_pixel(tracker, seed):
    rng = np.random.default_rng(seed)
    motions = np.arange(1, 30)[:, None] * rng.uniform(-1.5, 1.5, 2)
    boxes = [tracker.update(noisy(shifted(FRAMES[0], *motion), rng)).box for motion in motions]
    assert np.hypot(*([box.centre for box in boxes] - motions - Box(*CLIP.box(0)).centre).T).mean() < 0.1
    assert np.abs(np.divide(boxes, CLIP.box(0))[:, 2:] - 1).max() < 0.01


def test_what_passes_in_front_does_not_carry_the_box_away(tracker):
    box, rng = Box(*CLIP.box(0)), np.random.default_rng(0)
    cover = cv2.resize(rng.integers(256, size=(20, 14, 3), dtype=np.uint8), (round(1.5 * box.w), 240))
    for _ in range(20):  # by now the network runs as seldom as it ever does
        tracker.update(FRAMES[0])
    hidden = []
    for left in range(-cover.shape[1], round(box.xyxy[2]) + 40, 3):
        frame = np.pad(FRAMES[0], ((0, 0), (200, 200), (0, 0)))
        frame[:, 200 + left :][:, : cover.shape[1]] = cover
        result = tracker.update(frame[:, 200:-200])
        assert not result.visible or iou(result.box, box) > 0.2
        if left < box.x and box.xyxy[2] < left + cover.shape[1]:
            hidden.append(not result.visible)
    assert set(hidden) == {True}
    assert result.visible
    assert iou(result.box, box) > 0.8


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
    learnt = pickle.dumps((state.box, state.templates, state.token))
    results = [tracker.update(np.zeros_like(FRAMES[0])) for _ in range(20)]
    assert not any(result.visible for result in results)
    assert pickle.dumps((state.box, state.templates, state.token)) == learnt
    assert iou(tracker.update(FRAMES[1]).box, CLIP.box(1)) > 0.7


def test_a_target_that_leaves_is_reported_lost_at_a_bounded_cost(tracker, calls):
    costs = []
    for step in range(1, 70):
        calls.clear()
        result = tracker.update(shifted(FRAMES[0], 12 * step, 0, borderValue=(40, 70, 40)))
        costs.append(calls.copy())
    assert costs[29:34] == [["search"] * 2] * 5
    assert [call for cost in costs[-10:] for call in cost] == ["search"] * 15  # it has long been gone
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


def test_a_lost_target_does_not_come_back_as_its_like_in_other_colours(loaded):
    def comes_back(channels):
        tracker, gone, back = loaded.spawn(), FRAMES[0].copy(), FRAMES[12].copy()
        tracker.init(FRAMES[0], CLIP.box(0))
        gone[pixel_span(Box(*CLIP.box(0)), gone.shape)] = np.median(gone, (0, 1))
        assert not any(tracker.update(gone).visible for _ in range(6))
        span = pixel_span(Box(*CLIP.box(12)), back.shape)
        back[span] = back[span][..., channels]
        return any(tracker.update(back).visible for _ in range(6))

    assert comes_back([0, 1, 2])
    assert not comes_back([2, 0, 1])


def test_a_tiny_target_in_a_large_frame_is_soon_found_again(loaded):
    before = cv2.resize(SyntheticClip(1, 960, 540).image(0), (3840, 2160))
    after, target = (
        before.copy(),
        np.kron([[(250, 40, 200), (250, 250, 250)], [(20, 20, 20), (250, 40, 200)]], np.ones((3, 3, 1))),
    )
    before[300:306, 400:406], after[1900:1906, 3300:3306] = target, target
    tracker = loaded.spawn()
    tracker.init(before, (400, 300, 6, 6))
    result = next(result for result in map(tracker.update, [after] * 25) if result.visible)
    assert iou(result.box, (3300, 1900, 6, 6)) > 0.5


def test_targets_share_the_frame_that_they_keep(loaded):
    trackers = [loaded.spawn() for _ in range(2)]
    for tracker in trackers:
        tracker.init(FRAMES[0].copy(), CLIP.box(0))
    assert trackers[0]._state.identity.latest.pixels() is trackers[1]._state.identity.latest.pixels()


def test_a_twin_that_stood_beside_the_target_is_not_taken_for_it(loaded):
    twins = np.hstack([FRAMES[0], FRAMES[0]])
    alone = np.hstack([FRAMES[1], FRAMES[1]])
    alone[pixel_span(Box(*CLIP.box(1)), alone.shape)] = 60
    searcher, box = loaded.method.searcher, Box(*CLIP.box(0))
    twin = Detection(Box(*np.add(CLIP.box(1), (320, 0, 0, 0))), 0.8)

    def confirms(before, crowded=False):
        identity = Identity(None, Portrait.of(before, box, None, searcher.config), ReferenceFrame(before, box))
        return identity.confirm(searcher, alone, twin, 1, crowded=crowded)

    assert not confirms(twins)
    assert confirms(np.roll(alone, 320, 1))
    assert confirms(moved := np.hstack([FRAMES[0], alone[:, :320]]))
    assert not confirms(moved, crowded=True)


def test_the_state_does_not_grow(tracker):
    def largest(frames):
        return max(len(pickle.dumps(tracker._state)) for _ in map(tracker.update, frames))

    lap = FRAMES + FRAMES[::-1]
    assert largest(lap) == pytest.approx(largest(lap), rel=0.01)
