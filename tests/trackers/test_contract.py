"""What every tracker in the registry promises, checked at a tiny size with random weights."""

import copy
import dataclasses
import importlib
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import keepsight
from keepsight.configs.sam2 import Sam2Config
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.opencv.method import Opencv
from keepsight.methods.registry import DEFAULT_TRACKER, TRACKERS
from keepsight.runtime.conversion import convert
from keepsight.weights.exports import WEIGHTS_FILE
from tests.support.sam2 import write_tiny_sam2

TINY = {
    name: settings
    for file in sorted(Path(__file__).parents[1].glob("support/tiny_*.py"))
    for name, settings in importlib.import_module(f"tests.support.{file.stem}").TINY.items()
}
CLIP, OTHER_CLIP = SyntheticClip(6, 160, 120), SyntheticClip(6, 128, 96, seed=1)
FRAMES = {clip: list(clip) for clip in (CLIP, OTHER_CLIP)}


# A conversion takes seconds, so OpenVINO, which users get, runs the default's own export and one tracker of each other
# loop that has shipped weights. With KEEPSIGHT_CONTRACT=all it runs every tracker.
CONVERTED = (
    TINY if os.environ.get("KEEPSIGHT_CONTRACT") == "all" else ("odtrack-s", "stark-st-s", "transt-s", "dwop-efo-s")
)
CASES = [
    (DEFAULT_TRACKER, "shipped"),
    ("keepsight-n", "shipped"),
    *product(TRACKERS, ["torch"]),
    *product(CONVERTED, ["openvino"]),
]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def create(request, tmp_path_factory):
    name, runtime = request.param
    entry, folder = TRACKERS[name], tmp_path_factory.mktemp("weights")
    if name == "sam2":  # in bfloat16, its scores have too few digits to tell two states apart
        return partial(keepsight.create, name, weights=write_tiny_sam2(folder), size=64, precision="float32")
    if entry.model is None or runtime == "shipped":
        return partial(keepsight.create, name)
    torch.manual_seed(0)
    config = dataclasses.replace(entry.config, **TINY[name])
    model = entry.build_model(config).eval()
    if runtime == "openvino":
        convert(model, folder, name=name, config=config)
    else:
        save_file({key: value.contiguous() for key, value in model.state_dict().items()}, folder / WEIGHTS_FILE)
    return partial(keepsight.create, name, weights=folder, runtime=runtime, **TINY[name])


@pytest.fixture(scope="module")
def loaded(create):
    return create()


@pytest.fixture
def tracker(loaded):
    return loaded.spawn()


@pytest.fixture(scope="module")
def expected(loaded):
    return {clip: run(loaded.spawn(), clip) for clip in FRAMES}


def row(result):
    return (*result.box, result.score, result.visible)


def run(tracker, clip, given_as=lambda frame: frame):
    first, *later = FRAMES[clip]
    return [row(tracker.init(given_as(first), clip.box(0))), *(row(tracker.update(given_as(frame))) for frame in later)]


def assert_sound(rows):
    for *box, score, visible in rows:
        assert all(isinstance(value, float) for value in (*box, score))
        assert np.isfinite(box).all()
        assert min(box[2:]) > 0
        assert 0 <= score <= 1
        assert isinstance(visible, bool)


def test_results_are_sound_and_start_with_the_given_box(expected):
    assert expected[CLIP][0] == (*CLIP.box(0), 1.0, True)
    assert_sound(expected[CLIP])


def test_a_second_load_and_bgr_frames_give_the_same_track(create, expected):
    assert run(create(color="bgr"), CLIP, lambda frame: frame[..., ::-1]) == expected[CLIP]


def test_init_forgets_the_earlier_target(tracker, expected):
    run(tracker, OTHER_CLIP)
    assert run(tracker, CLIP) == expected[CLIP]


def test_interleaved_targets_do_not_disturb_each_other(tracker, expected):
    trackers = {clip: tracker.spawn() for clip in FRAMES}
    rows = {clip: [row(trackers[clip].init(FRAMES[clip][0], clip.box(0)))] for clip in FRAMES}
    for index in range(1, len(CLIP)):
        for clip in FRAMES:
            rows[clip].append(row(trackers[clip].update(FRAMES[clip][index])))
    assert rows == expected


def test_targets_in_a_batch_get_the_tracks_that_they_get_alone(tracker):
    def tracks(update):
        """The last target starts later, so it may hold fewer templates than the others."""
        starts = {0: [CLIP.box(0), (20, 30, 40, 30)], 2: [(90, 20, 30, 50)]}
        trackers, rows = [], []
        for index, frame in enumerate(FRAMES[CLIP]):
            rows += map(row, update(trackers, frame))
            for box in starts.get(index, ()):
                trackers.append(tracker.spawn())
                trackers[-1].init(frame, box)
        return np.array(rows)

    alone = tracks(lambda trackers, frame: [each.update(frame) for each in trackers])
    assert tracks(keepsight.update_all) == pytest.approx(alone, abs=0.01)


def test_targets_in_threads_do_not_disturb_each_other(tracker, expected):
    with ThreadPoolExecutor(2) as pool:
        assert dict(zip(FRAMES, pool.map(lambda clip: run(tracker.spawn(), clip), FRAMES), strict=True)) == expected


def test_frames_are_neither_changed_nor_kept(tracker, expected):
    buffer = FRAMES[CLIP][0].copy()

    def reuse_buffer(frame):
        assert any(np.array_equal(buffer, original) for original in FRAMES[CLIP])
        buffer[:] = frame
        return buffer

    assert run(tracker, CLIP, reuse_buffer) == expected[CLIP]


def test_a_pickle_or_a_deep_copy_goes_on_with_the_same_boxes(tracker, expected):
    tracker.init(FRAMES[CLIP][0], CLIP.box(0))
    tracker.update(FRAMES[CLIP][1])
    if isinstance(tracker.method, Opencv):
        with pytest.raises(keepsight.KeepsightError, match="cannot be pickled"):
            pickle.dumps(tracker)
        return
    for each in (pickle.loads(pickle.dumps(tracker)), copy.deepcopy(tracker), tracker):
        assert [row(each.update(frame)) for frame in FRAMES[CLIP][2:]] == expected[CLIP][2:]


def test_a_correction_moves_the_search_and_keeps_what_was_learnt(tracker):
    """In a wide frame, a search around the old box cannot reach the new one."""
    frames = [np.hstack([np.roll(frame, shift, 0) for shift in range(0, 96, 8)]) for frame in FRAMES[CLIP]]
    far, restarted = keepsight.Box(1500.0, 40.0, 30.0, 40.0), tracker.spawn()
    with pytest.raises(keepsight.KeepsightError, match=r"call init\(frame, box\) before correct"):
        tracker.correct(frames[0], far)
    tracker.init(frames[0], CLIP.box(0))
    tracker.update(frames[1])
    assert row(tracker.correct(frames[3], far)) == (*far, 1.0, True)
    with pytest.raises(keepsight.InputError, match="outside the frame"):
        tracker.correct(frames[3], (5000, 0, 10, 10))
    restarted.init(frames[3], far)
    result, afresh = tracker.update(frames[4]), restarted.update(frames[4])
    assert_sound([row(result)])
    if not isinstance(tracker.method.config, Sam2Config):  # it sees whole frames; its own tests use real weights
        assert abs(result.box.centre[0] - far.centre[0]) < 300
    assert (row(result) == row(afresh)) == isinstance(tracker.method, Opencv)  # OpenCV's can only start again


def test_a_box_partly_outside_and_black_frames_give_sound_results(tracker):
    tracker.init(FRAMES[CLIP][0], (-10.5, -4.25, 50, 40))
    assert_sound([row(tracker.update(frame)) for frame in [FRAMES[CLIP][1], *[np.zeros_like(FRAMES[CLIP][0])] * 3]])


def test_misuse_says_what_is_expected(tracker):
    frame = FRAMES[CLIP][0]
    with pytest.raises(keepsight.KeepsightError, match=r"call init\(frame, box\) before"):
        tracker.update(frame)
    for wrong in (frame / 255, frame.transpose(2, 0, 1), frame[None], None):
        with pytest.raises(keepsight.InputError, match=r"uint8 NumPy array of shape \(height, width, 3\)"):
            tracker.init(wrong, CLIP.box(0))
    for box in ((200, 10, 20, 20), (10, 10, 0, 20), (10, 10, 20, -1), (float("nan"), 10, 20, 20)):
        with pytest.raises(keepsight.InputError, match=f"box {box[0]:g},10,.* the frame is 160x120"):
            tracker.init(frame, box)
    tracker.init(frame, CLIP.box(0))
    with pytest.raises(keepsight.InputError, match=r"128x96, but .* 160x120"):
        tracker.update(FRAMES[OTHER_CLIP][0])
