"""The full-size transformers against recorded runs of their authors' code. `pytest -rP` shows the errors."""

import dataclasses
import pkgutil

import numpy as np
import pytest
import torch
from torch import nn

import keepsight
from keepsight.errors import InputError
from keepsight.methods.registry import find_entry
from keepsight.tracker import Tracker
from tests.reference.transformer_arrays import FORWARD
from tests.support import reference

_ONLINE = {"update_interval": 2, "score_decay": 0.98}
_MIXFORMER_RUNS = {
    "track.csv": _ONLINE | {"online_templates": 2},
    "track_single.csv": _ONLINE | {"online_templates": 1},
}
RUNS = {"stark-st50": {"track.csv": {"update_interval": 2}}, "mixvit-b": _MIXFORMER_RUNS, "mixcvt-21": _MIXFORMER_RUNS}


def create_exact(name, weights):
    with pytest.MonkeyPatch.context() as patch:  # random starting values take a while, and are overwritten
        for start in ("kaiming_uniform_", "kaiming_normal_", "xavier_uniform_"):
            patch.setattr(nn.init, start, lambda tensor, *_args, **_kwargs: tensor)
        return keepsight.create(name, weights=weights, runtime="torch", precision="float32")


def blank_checkpoint(name, tmp_path, **changes):
    """A file with that model's keys. A change of None removes a key."""
    state = reference.blank_state(reference.RECORDED / name) | changes
    torch.save({"net": {key: value for key, value in state.items() if value is not None}}, tmp_path / "blank.pth.tar")
    return tmp_path / "blank.pth.tar"


@pytest.fixture(scope="module", params=FORWARD)
def filled(request, tmp_path_factory):
    """A model's folder, and its tracking method with the filled checkpoint."""
    folder = reference.RECORDED / request.param
    path = reference.write_checkpoint(folder, tmp_path_factory.mktemp("filled"))
    method = create_exact(request.param, path).method
    path.unlink()
    return folder, method


@pytest.mark.parametrize("precision", reference.TOLERANCES)
def test_the_network_matches_the_authors(filled, precision):
    folder, method = filled
    with reference.on_normalised_inputs(model := method.network.model, precision):
        reference.assert_forward(folder, FORWARD[folder.name](model), precision)


def test_the_track_matches_the_authors(filled):
    folder, method = filled
    (first, *frames), box = reference.read_clip()
    for file, settings in RUNS.get(folder.name, {"track.csv": {}}).items():
        tracker = Tracker(type(method)(dataclasses.replace(method.config, **settings), method.network))
        tracker.init(first, box)
        results, rows = [tracker.update(frame) for frame in frames], reference.read_table(folder / file)
        boxes = [[float(row[name]) for name in "xywh"] for row in rows]
        box_error = np.abs(np.subtract([result.box for result in results], boxes)).max()
        print(f"{folder.name} {file}: largest error {box_error:.1e} px")
        assert box_error <= 0.01
        if "score" in rows[0]:
            assert [result.score for result in results] == pytest.approx(
                [float(row["score"]) for row in rows], abs=1e-4
            )


@pytest.mark.parametrize("name", ["ostrack-384", "stark-st101"])
def test_a_manifest_fills_every_parameter(tmp_path, name):
    model = create_exact(name, blank_checkpoint(name, tmp_path)).method.network.model
    assert not any(tensor.any() for tensor in model.state_dict().values())


@pytest.mark.parametrize(
    ("name", "file_of", "changes", "message"),
    [
        ("stark-s50", "stark-st50", {}, r"for stark-st50\. .*unexpected \(cls_head"),
        ("stark-st50", "odtrack-b", {}, r"for odtrack-b\. "),
        ("ostrack-384", "odtrack-b", {}, r"for odtrack-b\. .*1 unexpected \(backbone.cls_pos_embed\)"),
        ("ostrack-256", "ostrack-384", {}, r"for ostrack-384\. .*backbone.pos_embed_x is \[1, 576, 768\]"),
        ("transt-n2", "transt-n4", {}, r"for transt-n4\. "),
        ("transt-n4", "transt-n4", {"input_proj.bias": None}, r"transt-n4, but .*1 missing \(input_proj.bias\)"),
    ],
)
def test_a_wrong_file_is_refused_with_its_likely_tracker(tmp_path, name, file_of, changes, message):
    with pytest.raises(InputError, match=message):
        create_exact(name, blank_checkpoint(file_of, tmp_path, **changes))


def test_transt_ignores_keys_beyond_the_manifest_as_its_authors_do(tmp_path):
    path = blank_checkpoint("transt-n4", tmp_path, **{"backbone.0.body.fc.bias": torch.ones(1000)})
    assert not create_exact("transt-n4", path).method.network.model.reduce.weight.any()


def test_odtrack_l_has_the_keys_of_odtrack_b_at_the_sizes_of_vit_l():
    wider = {768: 1024, 3 * 768: 3 * 1024, 4 * 768: 4 * 1024}
    shapes = {key: shape for key, (shape, _) in reference.manifest(reference.RECORDED / "odtrack-b").items()}
    block = {key: shape for key, shape in shapes.items() if ".blocks.0." in key}
    shapes |= {key.replace(".0.", f".{index}."): shape for index in range(12, 24) for key, shape in block.items()}
    del shapes["backbone.pos_embed"]  # it is unused
    entry = find_entry("odtrack-l")
    with torch.device("meta"):
        state = entry.build_model().state_dict()
    ours = {pkgutil.resolve_name(entry.key_map).stored_name(key): tuple(value.shape) for key, value in state.items()}
    assert ours == {key: tuple(wider.get(side, side) for side in shape) for key, shape in shapes.items()}
