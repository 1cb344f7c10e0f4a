"""The weights inside the package."""

import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import keepsight
from keepsight.geometry.boxes import iou
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.registry import DEFAULT_TRACKER, TRACKERS
from keepsight.runtime import conversion
from keepsight.runtime.openvino import OpenvinoNetwork
from keepsight.training.recipe import load_recipe
from keepsight.weights.digests import weights_digest
from keepsight.weights.exports import SHIPPED
from keepsight.weights.hub import OWN_BACKBONE, model_file
from keepsight.weights.packs import Pack

COMPACT = [name for name, entry in TRACKERS.items() if entry.shipped and getattr(entry.config, "frozen_backbone", None)]
CLIP = SyntheticClip(12)
MEGABYTES = {DEFAULT_TRACKER: 62, "keepsight-n": 17, "segmenter": 6, "atom-s": 4, "dwop-efo-s": 4}


@pytest.mark.parametrize("name", ["segmenter", *(name for name, entry in TRACKERS.items() if entry.shipped)])
def test_weights_are_small_and_have_a_card(name):
    assert sum(file.stat().st_size for file in (SHIPPED / name).iterdir()) <= 1e6 * MEGABYTES.get(name, 8)
    assert f"keepsight train {name} " in (SHIPPED / name / "CARD.md").read_text()


def test_our_backbone_is_the_one_that_the_compact_transformers_were_trained_on():
    """With new weights for the default tracker, they have to be trained again."""
    assert (
        weights_digest(model_file(OWN_BACKBONE)) == "3f1f3bf8f4388d69e1270e10bd864bd06b935f260c81dc6ff4bde41bce71d600"
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ostrack-s", 2845377),
        ("odtrack-s", 2846145),
        ("stark-st-s", 1280363),
        ("transt-s", 1379206),
        ("transt-dpe-s", 2115262),
    ],
)
def test_weights_without_settings_get_the_network_of_the_first_release(name, values):
    model = TRACKERS[name].build_model()
    assert model.frozen_backbone == "facebook/dinov2-small"
    downloaded = set(model.downloaded_keys())
    assert sum(value.numel() for key, value in model.state_dict().items() if key not in downloaded) == values


def created(name, **options):
    try:
        return keepsight.create(name, **options)
    except keepsight.InputError as error:
        if "cannot get" not in str(error):
            raise
        pytest.skip(str(error))


def boxes(tracker, count):
    tracker.init(CLIP.image(0), CLIP.box(0))
    return np.array([tracker.update(CLIP.image(index)).box for index in range(1, count)])


@pytest.mark.parametrize("name", COMPACT)
def test_a_compact_tracker_follows_a_target_on_shipped_graphs_that_are_its_models(name, tmp_path, monkeypatch):
    """After a change to a network or its settings, run python -m keepsight.export.packing NAME."""
    monkeypatch.setenv("KEEPSIGHT_CACHE", str(tmp_path))
    monkeypatch.setattr(conversion, "convert", None)
    tracker = created(name, precision="float32")
    assert tracker.method.network.description == "openvino cpu float32"
    assert iou(boxes(tracker, 12), CLIP.boxes[1:]).mean() > max(0.55, iou(CLIP.box(0), CLIP.boxes[1:]).mean())

    exact, rng = created(name, runtime="torch").method.network, np.random.default_rng(0)
    packed = OpenvinoNetwork(next(tmp_path.glob(f"*/{name}-*")), "float32")
    for graph, signature in exact.model.graphs().items():
        inputs = [each.numpy() for each in signature.inputs.values()]
        inputs[0] = rng.uniform(0, 255 if inputs[0].shape[-1] == 3 else 1, inputs[0].shape).astype(inputs[0].dtype)
        ours = packed(graph, *inputs, *(each.numpy() for each in signature.keywords.values()))
        for found, wanted in zip(ours, exact(graph, *inputs), strict=True):
            assert np.abs(found - wanted).max() < 1e-3 * max(1, np.abs(wanted).max())


def test_odtracks_token_settles_within_the_passes_that_it_was_trained_with():
    method = keepsight.create("odtrack-s", precision="float32").method
    image, token, *memory = method.prepare(method.start(CLIP.image(0), CLIP.box(0)), CLIP.image(1)).inputs
    tokens = [token := method.network("search", image, token, *memory)[-1].copy() for _ in range(20)]
    first, trained = (np.linalg.norm(tokens[n] - token) for n in (0, load_recipe("odtrack-s").settings.token_passes))
    assert trained < 0.01 * np.linalg.norm(token) < first


def test_a_compact_tracker_needs_no_pytorch(tmp_path):
    program = """
import sys
sys.modules.update(dict.fromkeys(("torch", "torchvision", "timm", "onnx")))
import numpy, keepsight
tracker, frame = keepsight.create("transt-s"), numpy.zeros((90, 90, 3), "uint8")
tracker.init(frame, (9, 9, 30, 30)), tracker.update(frame)
"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"KEEPSIGHT_CACHE": str(tmp_path)}, check=True)


def test_shipped_graphs_take_only_whole_and_sound_weights_of_their_shapes(tmp_path):
    pack, file = Pack.shipped("atom-s"), tmp_path / "weights.safetensors"
    assert pack.takes(SHIPPED / "dwop-efo-s" / file.name)
    assert not pack.takes(SHIPPED / "transt-s" / file.name)
    assert not pack.takes(SHIPPED / "atom-s/CARD.md")
    arrays = load_file(SHIPPED / "atom-s" / file.name)
    save_file(arrays | {"overlap.predictor.bias": np.full(1, np.nan, np.float32)}, file)
    with pytest.raises(keepsight.InputError, match="not finite"):
        pack.unpack(file, tmp_path / "export")
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(keepsight.InputError, match="partly downloaded"):
        pack.unpack(file, tmp_path / "export")
