import collections
import pathlib
import sys
import types

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from keepsight.errors import InputError
from keepsight.weights.checkpoints import Candidate, load_weights, read_tensors
from keepsight.weights.key_map import KeyMap

AUTHORS = KeyMap(renames=(("^stem", "body.conv1"), ("^norm", "body.bn1")), unused=(r"fc\.",), optional=("extra",))
KEY_MAP = f"{__name__}:AUTHORS"
both_formats = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "before-1.6"])


def small_model(width=4, extra=False):
    parts = {"stem": nn.Conv2d(3, width, 3), "norm": nn.BatchNorm2d(width), "head": nn.Linear(2, 2)}
    return nn.ModuleDict(parts | ({"extra": nn.Linear(2, 2)} if extra else {}))


def authors_state(model):
    return collections.OrderedDict((AUTHORS.stored_name(key), value) for key, value in model.state_dict().items())


def saved(tmp_path, content, zipped=True):
    torch.save(content, tmp_path / "weights.pth.tar", _use_new_zipfile_serialization=zipped)
    return tmp_path / "weights.pth.tar"


def assert_loads_as(source, path):
    model = small_model()
    load_weights(model, path, KEY_MAP)
    torch.testing.assert_close(model.state_dict(), source.state_dict(), rtol=0, atol=0)


@both_formats
def test_a_trainers_file_loads_without_its_classes_or_a_gpu(tmp_path, monkeypatch, zipped):
    source = small_model()
    with monkeypatch.context() as patch:
        module = types.ModuleType("trainer_admin")
        for name, base in (("Settings", object), ("Options", dict), ("History", list)):
            setattr(module, name, type(name, (base,), {"__module__": module.__name__}))
        patch.setitem(sys.modules, module.__name__, module)
        patch.setattr(torch.serialization, "location_tag", lambda _storage: "cuda:0")
        settings = module.Settings()
        settings.more = [module.Options(a=1), module.History([1, 2]), np.arange(3), {1, 2}, torch.device("cuda")]
        content = {"epoch": 3, "net": authors_state(source), "settings": settings, "actor": nn.Linear(1, 1)}
        path = saved(tmp_path, content | {"optimizer": {"state": {0: torch.ones(5)}}}, zipped)
    assert_loads_as(source, path)


@both_formats
def test_nothing_that_a_file_names_is_called(tmp_path, zipped):
    marker = tmp_path / "marker"

    class LeavesAMarker:
        def __reduce__(self):
            return pathlib.Path.touch, (marker,)

    source = small_model()
    path = saved(tmp_path, {"settings": LeavesAMarker(), "net": authors_state(source)}, zipped)
    assert_loads_as(source, path)
    assert not marker.exists()
    torch.load(path, weights_only=False)
    assert marker.exists()


@both_formats
def test_views_parameters_and_other_types_keep_their_values(tmp_path, zipped):
    base = torch.arange(24.0).view(4, 6)
    tensors = {"view": base[1:, 2:].T, "parameter": nn.Parameter(base), "half": base.half(), "count": torch.tensor(7)}
    tensors["empty"] = torch.zeros(0, 3)
    torch.testing.assert_close(read_tensors(saved(tmp_path, tensors, zipped)), tensors, rtol=0, atol=0)


def test_our_own_safetensors_load_whatever_their_suffix(tmp_path):
    source = small_model()
    save_file(source.state_dict(), tmp_path / "ours.bin")
    assert_loads_as(source, tmp_path / "ours.bin")


def test_unused_keys_step_counters_and_a_parallel_prefix_do_not_matter(tmp_path):
    source = small_model()
    state = authors_state(source) | {"fc.weight": torch.ones(2)}
    del state["body.bn1.num_batches_tracked"]
    assert_loads_as(source, saved(tmp_path, {f"module.{key}": value for key, value in state.items()}))


def test_optional_keys_are_all_there_or_all_absent(tmp_path):
    state = authors_state(small_model(extra=True))
    del state["extra.bias"]
    with pytest.raises(InputError, match=r"1 missing \(extra.bias\)"):
        load_weights(small_model(extra=True), saved(tmp_path, state), KEY_MAP)
    del state["extra.weight"]
    load_weights(small_model(extra=True), saved(tmp_path, state), KEY_MAP)


def test_a_refusal_names_the_files_keys_and_leaves_the_model_alone(tmp_path):
    state = authors_state(small_model()) | {"stray": torch.ones(1), "head.bias": torch.ones(3)}
    del state["body.conv1.bias"]
    model = small_model()
    before = model.stem.weight.clone()
    with pytest.raises(InputError) as refusal:
        load_weights(model, saved(tmp_path, {"net": state}), KEY_MAP, [Candidate("small", small_model, KEY_MAP)])
    for part in (
        "missing (body.conv1.bias)",
        "unexpected (stray)",
        "head.bias is [3], not [2]",
        "small, but incomplete",
    ):
        assert part in str(refusal.value)
    assert torch.equal(model.stem.weight, before)


def test_a_refusal_names_the_tracker_that_the_file_suits(tmp_path):
    candidates = [Candidate("narrow", small_model, KEY_MAP), Candidate("wide", lambda: small_model(8), KEY_MAP)]
    with pytest.raises(InputError, match=r"seems to be for wide\. "):
        load_weights(small_model(), saved(tmp_path, authors_state(small_model(8))), KEY_MAP, candidates)
    with pytest.raises(InputError, match=r"this tracker\. Keys"):
        load_weights(small_model(), saved(tmp_path, {"other": torch.ones(1)}), KEY_MAP, candidates)


def test_weights_that_are_not_finite_are_refused(tmp_path):
    state = authors_state(small_model()) | {"head.bias": torch.tensor([0, torch.nan])}
    with pytest.raises(InputError, match=r"not finite \(head.bias\)"):
        load_weights(small_model(), saved(tmp_path, state), KEY_MAP)


@both_formats
@pytest.mark.parametrize("kept", [slice(0), slice(40), slice(-4)])
def test_a_partial_download_is_refused(tmp_path, zipped, kept):
    path = saved(tmp_path, authors_state(small_model()), zipped)
    path.write_bytes(path.read_bytes()[kept])
    with pytest.raises(InputError, match="partly downloaded"):
        read_tensors(path)


def test_a_web_page_and_a_file_without_tensors_are_refused(tmp_path):
    (tmp_path / "page.pth").write_text("<!DOCTYPE html><title>Quota exceeded</title>")
    with pytest.raises(InputError, match="not a PyTorch checkpoint"):
        read_tensors(tmp_path / "page.pth")
    with pytest.raises(InputError, match="holds no weights"):
        read_tensors(saved(tmp_path, {"epoch": 3}))
