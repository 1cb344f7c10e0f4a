"""A tracker in another process, and on fewer threads."""

import os
import pickle
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import threadpoolctl

import keepsight
from keepsight.media.synthetic import SyntheticClip
from keepsight.segmentation.choice import open_outliner
from keepsight.weights.exports import SHIPPED

CLIP = SyntheticClip(4)
FRAMES = list(CLIP)
FORKING = """
import os, signal, sys
import keepsight
from keepsight.media.synthetic import SyntheticClip

clip, loaded = SyntheticClip(2), keepsight.create(runtime=sys.argv[1], threads=2)

def track():
    trackers = [loaded.spawn(), loaded.spawn()]
    for tracker in trackers:
        tracker.init(clip.image(0), clip.box(0))
    return keepsight.update_all(trackers, clip.image(1))

expected = track()
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
else:
    signal.alarm(120)
assert track() == expected
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_after_a_fork_both_processes_track_and_exit(runtime):
    subprocess.run([sys.executable, "-c", FORKING, runtime], check=True)


def test_pickled_trackers_go_on_together_in_another_process_and_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(SHIPPED)
    method = keepsight.create(weights="keepsight-s", search_factor=3.5).method
    trackers = [keepsight.Tracker(method, "bgr", open_outliner("segmenter")) for _ in range(2)]
    for tracker, box in zip(trackers, [CLIP.box(0), (30, 40, 50, 40)], strict=True):
        tracker.init(FRAMES[0], box)
        tracker.update(FRAMES[1])
    program = """import pickle, sys, keepsight
sys.stdout.buffer.write(pickle.dumps(keepsight.update_all(*pickle.load(sys.stdin.buffer))))"""
    sent = pickle.dumps((trackers, FRAMES[2]))
    there = pickle.loads(subprocess.check_output([sys.executable, "-c", program], input=sent, cwd=tmp_path))
    for copy, original in zip(there, keepsight.update_all(trackers, FRAMES[2]), strict=True):
        assert (copy.box, copy.score) == (original.box, original.score)
        assert np.array_equal(copy.mask, original.mask)
    assert len(pickle.dumps(trackers[0].spawn())) < 2000  # no weights


def test_a_pickle_is_refused_once_its_weights_have_changed(tmp_path):
    folder = shutil.copytree(SHIPPED / "keepsight-s", tmp_path / "weights")
    pickled = pickle.dumps(keepsight.create(weights=folder))
    with (folder / "weights.safetensors").open("ab") as file:
        file.write(b"other")
    with pytest.raises(keepsight.InputError, match="other weights"):
        pickle.loads(pickled)


def test_threads_limit_the_network_the_segmenter_and_the_pools(monkeypatch, request):
    def threads(network):
        with network._graphs.used() as graphs:
            return {graph._source.options["INFERENCE_NUM_THREADS"] for graph in graphs.values()}

    request.addfinalizer(partial(cv2.setNumThreads, cv2.getNumThreads()))
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    cv2.setNumThreads(2)
    with threadpoolctl.threadpool_limits(2, "blas"):
        tracker = keepsight.create(threads=1, masks=True)
        blas = {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}
    assert threads(tracker.method.network) == threads(tracker.outliner.segmenter.network) == {1}
    assert (cv2.getNumThreads(), blas <= {1}) == (1, True)
    assert threads(keepsight.create().method.network) == {2}


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True])
def test_a_number_of_threads_is_a_positive_whole_number(threads):
    with pytest.raises(keepsight.InputError, match="threads must be"):
        keepsight.create("opencv-kcf", threads=threads)


def test_a_signal_is_handled_whichever_tracker_is_freed_first_and_in_whichever_thread():
    program = """
import gc, signal, threading, keepsight
signal.signal(signal.SIGINT, lambda *_: print("handled"))
trackers = [keepsight.create(weights="tests/released/0.1.0/run/weights") for _ in range(3)]
def free():
    del trackers[0]
    gc.collect()
for step in (free, free, threading.Thread(target=free).start):
    step()
    [thread.join() for thread in threading.enumerate() if thread is not threading.main_thread()]
    signal.raise_signal(signal.SIGINT)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=Path(__file__).parents[2], text=True)
    assert printed.split() == ["handled"] * 3
