"""Several targets in one frame. The contract suite also runs every tracker in a batch."""

import av
import numpy as np
import pytest

import keepsight
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.base import Result
from keepsight.methods.network_method import MAX_BATCH, Call, NetworkMethod
from keepsight.runtime.network import Network
from tests.support.videos import read_frames, write_video

CLIP = SyntheticClip(5)
FRAMES = list(CLIP)
BOXES = [CLIP.box(0), (30, 40, 50, 40), (200, 150, 40, 60)]


class Doubling(Network):
    description = "doubling"

    def __init__(self):
        self.batches = []

    def __call__(self, graph, values):
        return (2 * values,)

    def batch(self, graph, calls):
        self.batches.append((graph, len(calls)))
        return super().batch(graph, calls)


class Scripted(NetworkMethod):
    """A target's state is the call that it makes, if any, and its score the sum of the outputs."""

    def __init__(self):
        self.network = Doubling()

    def start(self, frame, box):
        return []

    def prepare(self, state, frame):
        return Call(state[0], (np.array([state[1]]),)) if state else Result(None, 0, True)

    def finish(self, state, frame, call, outputs):
        return Result(None, outputs[0].sum(), True)


def test_calls_are_batched_by_graph_and_shape_and_each_target_gets_its_own_answers():
    method = Scripted()
    states = [("a", [1]), (), ("a", [2, 3]), ("b", [4]), ("a", [5]), ("b", [20]), ("a", [6])]
    assert [result.score for result in method.step_all(states, None)] == [2, 0, 10, 8, 10, 40, 12]
    assert method.network.batches == [("a", 3), ("b", 2)]


def test_a_batch_is_bounded():
    method, numbers = Scripted(), range(MAX_BATCH + 3)
    results = method.step_all([("a", [number]) for number in numbers], None)
    assert [result.score / 2 for result in results] == list(numbers)
    assert method.network.batches == [("a", MAX_BATCH), ("a", 3)]


@pytest.fixture(scope="module")
def loaded():
    return keepsight.create()


def started(loaded, frame=FRAMES[0]):
    trackers = [loaded.spawn() for _ in BOXES]
    for tracker, box in zip(trackers, BOXES, strict=True):
        tracker.init(frame, box)
    return trackers


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_an_export_gives_a_target_the_same_track_whatever_is_tracked_beside_it(runtime, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # on one thread, a batch runs in turn
    loaded = keepsight.create(runtime=runtime)
    together, alone = started(loaded), started(loaded)
    for frame in FRAMES[1:]:
        assert keepsight.update_all(together, frame) == [tracker.update(frame) for tracker in alone]


def test_a_large_video_gives_the_track_of_its_whole_frames_in_any_colour_order(loaded, tmp_path):
    path = write_video(tmp_path / "a.mp4", list(SyntheticClip(5, 1800, 1200)), options={"preset": "ultrafast"})
    with av.open(path) as container:
        matrix = {"src_colorspace": "ITU709", "dst_colorspace": "ITU709"}  # as players take untagged HD
        whole = [frame.to_ndarray(format="rgb24", **matrix) for frame in container.decode(video=0)]

    def track(lender, first, *later):
        trackers = started(lender, first)
        return [keepsight.update_all(trackers, frame) for frame in later]

    expected = track(loaded, *whole)
    assert track(loaded, *(frame.pixels for frame in read_frames(path))) == expected
    assert track(loaded, *(np.dstack([image, image[..., 0]]) for image in whole)) == expected
    assert track(keepsight.create(color="bgr"), *(image[..., ::-1].copy() for image in whole)) == expected


def test_a_refused_batch_moves_no_target(loaded):
    trackers, twins = started(loaded), started(loaded)
    with pytest.raises(keepsight.KeepsightError, match="call init"):
        keepsight.update_all([*trackers, loaded.spawn()], FRAMES[3])
    with pytest.raises(keepsight.InputError, match="listed twice"):
        keepsight.update_all([*trackers, trackers[0]], FRAMES[3])
    with pytest.raises(keepsight.InputError, match="from one tracker"):
        keepsight.update_all([*trackers, keepsight.create("opencv-csrt")], FRAMES[3])
    assert keepsight.update_all(trackers, FRAMES[1]) == keepsight.update_all(twins, FRAMES[1])
