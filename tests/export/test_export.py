import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

import keepsight
from keepsight.cli.main import run
from keepsight.errors import InputError
from keepsight.export import folder as export_folder
from keepsight.export.calibration import dataset_clips
from keepsight.export.description import describe
from keepsight.methods.registry import TRACKERS
from keepsight.runtime.processor import runs_int8_fast
from keepsight.weights.exports import Manifest
from tests.support.exports import CLIP, FRAMES, tiny_checkpoint, track_of

NAME = "odtrack-b"
BOX = ",".join(map(str, CLIP.box(0)))


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    place = tmp_path_factory.mktemp("export")
    CLIP.write(place / "clip.mp4")
    return place


@pytest.fixture(scope="module")
def checkpoint(place):
    return tiny_checkpoint(NAME, place, depth=2, eliminate_in=(0,), search_factor=3)


@pytest.fixture(scope="module")
def command(checkpoint):
    settings = [f"--set={name}={json.dumps(value)}" for name, value in checkpoint.items() if name != "weights"]
    return ["export", "--tracker", NAME, "--weights", str(checkpoint["weights"]), *settings]


@pytest.fixture(scope="module")
def exported(place, command):
    calibration = ["--calibrate", str(place / "clip.mp4"), "--box", BOX, "--int8-default"]
    assert run([*command, "--output", str(place / "out"), *calibration]) == 0
    return place / "out"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_graphs_have_fixed_shapes_and_only_the_search_is_quantised(exported):
    graphs = ["search.int8.onnx", "search.onnx", "template.onnx"]
    assert sorted(contents(exported)) == ["README.md", "export.json", *graphs, "weights.safetensors"]
    for name in graphs:
        onnx.checker.check_model(exported / name)
        graph = onnx.load(exported / name).graph
        assert all(side.dim_value for end in (*graph.input, *graph.output) for side in end.type.tensor_type.shape.dim)
    assert "factor 3.0 and 64 px" in " ".join((exported / "README.md").read_text().split())


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime", "torch"])
def test_the_export_alone_tracks_as_the_checkpoint_with_its_settings(exported, checkpoint, runtime):
    exact = track_of(keepsight.create(NAME, runtime="torch", **checkpoint))
    ours = track_of(keepsight.create(weights=exported, runtime=runtime, precision="float32"))
    np.testing.assert_allclose(ours, exact, atol=1e-3)


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_int8_is_near_float32_but_not_the_same(exported, runtime):
    templates, image, token = FRAMES[0][None, None, :32, :32], FRAMES[1][None, :64, :64], np.zeros((1, 16), np.float32)
    tokens = []
    for precision in ("int8", "float32"):
        network = keepsight.create(weights=exported, runtime=runtime, precision=precision).method.network
        tokens.append(network("search", image, token, *network("template", templates))[-1])
    assert 1e-4 < np.abs(np.subtract(*tokens)).max() < 0.1 * np.abs(tokens[1]).max()


def test_int8_is_the_default_only_where_the_export_says_so(exported, tmp_path):
    assert keepsight.create(weights=exported).method.network.description.endswith("int8") == runs_int8_fast()
    copy = shutil.copytree(exported, tmp_path / "copy")
    manifest = Manifest.read(copy)
    Manifest(manifest.name, manifest.config, manifest.graphs).write(copy)
    assert "int8" not in keepsight.create(weights=copy).method.network.description


def test_track_takes_the_trackers_name_from_an_export(exported, place):
    arguments = place / "clip.mp4", CLIP.box(0)
    named = list(keepsight.track(*arguments, tracker=NAME, weights=exported))
    assert list(keepsight.track(*arguments, weights=exported)) == named


def test_an_export_tracks_without_pytorch_and_without_the_trackers_name(exported, place):
    script = "import sys; sys.modules.update(torch=None, onnx=None); from keepsight.cli.main import main; main()"
    arguments = ["track", place / "clip.mp4", "--box", BOX, "--weights", exported]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 1 + len(CLIP)), done.stderr


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_a_damaged_export_is_refused(exported, tmp_path, runtime):
    copy = shutil.copytree(exported, tmp_path / "copy")
    (copy / "weights.safetensors").write_bytes((exported / "weights.safetensors").read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot be loaded"):
        keepsight.create(weights=copy, runtime=runtime)


def test_an_export_of_another_tracker_is_refused(exported):
    with pytest.raises(InputError, match=f"is an export of {NAME}, not of ostrack-256"):
        keepsight.create("ostrack-256", weights=exported)


def test_nothing_is_lost_to_an_export(exported, command, cli, tmp_path, monkeypatch):
    before = contents(exported)
    assert "pass --overwrite" in cli(*command, "--output", exported).err
    assert "never replaced" in cli("export", "--weights", exported, "--output", exported, "--overwrite").err
    (tmp_path / "README.md").write_text("mine")
    assert "not part of an export" in cli(*command, "--output", tmp_path, "--overwrite").err

    def interrupted(_model, folder, **_options):
        (folder / "search.onnx").touch()
        raise KeyboardInterrupt

    monkeypatch.setattr(export_folder, "convert", interrupted)
    assert cli(*command, "--output", exported, "--overwrite").status == 130
    assert contents(exported) == before


def test_overwriting_leaves_no_int8_graph_of_the_earlier_weights(exported, cli, tmp_path):
    copy = shutil.copytree(exported, tmp_path / "copy")
    assert cli("export", "--weights", exported, "--output", copy, "--half", "--overwrite").status == 0
    assert "search.int8.onnx" not in contents(copy)
    assert len(contents(copy)["weights.safetensors"]) < 0.7 * len(contents(exported)["weights.safetensors"])
    half, full = (track_of(keepsight.create(weights=each, precision="float32"))[0] for each in (copy, exported))
    np.testing.assert_allclose(half, full, atol=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--int8-default"], "--int8-default needs --calibrate"),
        (["--box", BOX], "--box needs --calibrate"),
        (["--calibrate", "clip.mp4"], "say what to track"),
        (["--calibrate", "clip.mp4", "--box", "900,900,10,10"], "outside"),
        (["--tracker", "opencv-kcf"], "no network"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(cli, place, monkeypatch, arguments, message):
    monkeypatch.chdir(place)
    outcome = cli("export", "--output", "refused", *arguments)
    assert (outcome.status, message in outcome.err, (place / "refused").exists()) == (2, True, False), outcome.err


@pytest.mark.parametrize(("frames", "lengths"), [(6, [4, 4]), (15, [6, 6, 6]), (100, [8, 8, 8])])
def test_a_dataset_gives_the_start_of_its_sequences(place, tmp_path, frames, lengths):
    for name in "abc":
        (tmp_path / name).mkdir()
        shutil.copy(place / "clip.mp4", tmp_path / name)
        np.savetxt(tmp_path / name / "groundtruth.txt", CLIP.boxes, "%.2f", ",")
    clips = dataset_clips(tmp_path, frames)
    assert [len(list(clip.frames)) for clip in clips] == lengths
    assert clips[0].region == pytest.approx(CLIP.box(0), abs=0.01)


@pytest.mark.parametrize("entry", [entry for entry in TRACKERS.values() if entry.model], ids=lambda entry: entry.name)
def test_every_tracker_has_a_description_with_its_own_sizes(entry):
    text = " ".join(describe(entry, entry.config, Manifest(entry.name, {}, {})).split())
    assert f"{entry.config.search_size} px" in text
