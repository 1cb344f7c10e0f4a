import pytest

import keepsight
from keepsight.errors import InputError
from keepsight.runtime.choice import choose_runtime, open_model
from keepsight.runtime.processor import thread_limit
from tests.support.tiny_transformers import tiny_model


@pytest.mark.parametrize(
    ("device", "precision", "runtime"),
    [
        ("cpu", None, "openvino"),
        ("cpu", "float32", "openvino"),
        ("cpu", "float64", "torch"),
        ("cuda:1", "float16", "torch"),
        ("mps", None, "torch"),
    ],
)
def test_the_default_runtime_suits_device_and_precision(device, precision, runtime):
    assert choose_runtime(None, device, precision) == runtime


@pytest.mark.parametrize(
    ("runtime", "device", "precision", "message"),
    [
        ("tensorrt", "cpu", None, "no runtime named 'tensorrt'; choose from openvino, onnxruntime"),
        ("openvino", "cuda", None, "runs on the CPU"),
        ("onnxruntime", "cpu", "bfloat16", "cannot run in bfloat16; choose from int8, float32"),
        ("torch", "cpu", "int8", "cannot run in int8"),
        (None, "cpu", "fp32", "cannot run in fp32; choose from .*float32"),
    ],
)
def test_an_impossible_choice_is_refused(runtime, device, precision, message):
    with pytest.raises(InputError, match=message):
        choose_runtime(runtime, device, precision)


@pytest.mark.parametrize(("machine", "precision"), [("x86_64", "int8"), ("aarch64", "float32")])
def test_the_default_tracker_runs_only_in_a_precision_that_keeps_its_accuracy(monkeypatch, machine, precision):
    monkeypatch.setattr("platform.machine", lambda: machine)
    assert keepsight.create().method.network.description == f"openvino cpu {precision}"


def test_capture_needs_a_cuda_device():
    with pytest.raises(InputError, match="needs a CUDA device"):
        open_model(tiny_model("ostrack-256"), "cuda-graphs", "cpu", None)


@pytest.mark.parametrize(("text", "limit"), [("2", 2), ("4,2", 4), ("", None), ("0", None), ("all", None)])
def test_the_thread_limit_is_read_as_openmp_writes_it(monkeypatch, text, limit):
    monkeypatch.setenv("OMP_NUM_THREADS", text)
    assert thread_limit() == limit
