"""Checkpoints that `create` converts by itself."""

import numpy as np
import pytest

import keepsight
from keepsight.errors import InputError
from keepsight.runtime import conversion
from tests.support.exports import tiny_checkpoint, track_of

# A transformer with template slots and pooling, and an online filter with its gradients.
SETTINGS = {
    "mixvit-b": {"depth": 1, "update_score": 0},
    "dimp-18": {"not_found_score": -1},
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_converted_checkpoint_tracks_as_pytorch_does_and_is_converted_once(tmp_path, monkeypatch, name):
    monkeypatch.setenv("KEEPSIGHT_CACHE", str(tmp_path / "cache"))
    options = tiny_checkpoint(name, tmp_path, **SETTINGS[name]) | {"precision": "float32"}
    exact = track_of(keepsight.create(name, runtime="torch", **options))
    assert not (tmp_path / "cache").exists()
    assert np.ptp(exact[:, 0]) > 0

    default = keepsight.create(name, **options)
    assert default.method.network.description == "openvino cpu float32"
    np.testing.assert_allclose(track_of(default), exact, atol=0.01)

    monkeypatch.delattr(conversion, "convert")
    np.testing.assert_allclose(track_of(keepsight.create(name, runtime="onnxruntime", **options)), exact, atol=0.01)
    assert keepsight.create(name, search_factor=3, **options).method.config.search_factor == 3


@pytest.mark.parametrize(("cache", "refusal"), [("off", InputError), ("tiny.safetensors/cache", OSError)])
def test_without_a_cache_pytorch_runs_unless_another_runtime_was_named(tmp_path, monkeypatch, cache, refusal):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEEPSIGHT_CACHE", cache)
    options = tiny_checkpoint("ostrack-256", tmp_path)
    assert keepsight.create("ostrack-256", **options).method.network.description == "torch cpu float32"
    with pytest.raises(refusal):
        keepsight.create("ostrack-256", runtime="openvino", **options)


def test_int8_is_refused_without_calibration(tmp_path):
    with pytest.raises(InputError, match="export --calibrate"):
        keepsight.create("ostrack-256", precision="int8", **tiny_checkpoint("ostrack-256", tmp_path))
