import dataclasses
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from torch.utils.data import default_collate

from keepsight.errors import InputError
from keepsight.geometry.boxes import Box, iou
from keepsight.methods.filters.proposals import distance_iou, draw_proposals
from keepsight.methods.registry import find_entry
from keepsight.nn.backbones.resnet import ResNet
from keepsight.training.data.instances import Annotation, Subject
from keepsight.training.data.library import Library
from keepsight.training.recipe import load_recipe
from keepsight.training.task import find_task
from tests.support.tiny_online_filters import TINY

RECIPES = ["atom", "atom-s", "dimp-18", "dimp-50", "dwop-efo-18", "dwop-efo-50", "dwop-efo-s"]


def bright_box(left):
    picture = np.random.default_rng(left).integers(0, 60, (120, 160, 3), np.uint8)
    picture[40:70, left : left + 20] = 250
    return picture


@pytest.fixture(scope="module")
def library():
    annotations = [
        Annotation(partial(bright_box, left), Box(left, 40, 20, 30), lambda left=left: bright_box(left)[..., 0] > 200)
        for left in range(50, 90, 8)
    ]
    return Library([([Subject(annotations), Subject(annotations[:1])], 1.0)])


def tiny_task(name, library, **model):
    recipe = load_recipe(name)
    fields = {"scenes": 3, "view_size": 32} if name.endswith("-s") else {"backbone": None}
    config = dataclasses.replace(recipe.settings.model, **TINY[name] | model)
    return find_task(recipe.task)(dataclasses.replace(recipe.settings, model=config, **fields), library)


def test_distance_iou_by_hand():
    assert distance_iou((0, 0, 4, 4), (2, 0, 4, 4)) == pytest.approx(8 / 24 - 4 / 52)
    assert distance_iou((0, 0, 4, 4), (1, 1, 2, 2)) == pytest.approx(4 / 16)
    assert distance_iou((0, 0, 1, 1), (2, 3, 1, 1)) == pytest.approx(-13 / 25)


@given(st.floats(-50, 300), st.floats(0.01, 200), st.floats(0.01, 200), st.integers(0, 99))
def test_both_measures_get_the_same_proposals_near_the_truth(x, w, h, seed):
    truth = Box(x, 20.5, w, h)
    (boxes, plain), (same, weighted) = (
        draw_proposals(np.random.default_rng(seed), [truth], 8, measure) for measure in ("iou", "diou")
    )
    assert torch.equal(boxes, same)
    assert iou(boxes.numpy(), truth).min() > 0.1
    assert plain.numpy() == pytest.approx(2 * iou(boxes.numpy(), truth) - 1, abs=0.02)
    assert (weighted <= plain).all()


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_trains_the_network_of_its_tracker(name):
    trained, tracked = load_recipe(name).settings.model, find_entry(name).config
    for field in ("depth", "frozen_backbone", "overlap_width", "overlap_hidden_width", "search_size"):
        assert getattr(trained, field) == getattr(tracked, field)


@pytest.mark.parametrize(
    ("base", "changed"), [("atom-s", "dwop-efo-s"), ("atom", "dwop-efo-18"), ("dimp-50", "dwop-efo-50")]
)
def test_dwop_efo_recipes_change_only_the_measure(base, changed):
    override = "settings.measure=diou" if base == "atom-s" else "settings.sampling.measure=diou"
    assert load_recipe(base) != load_recipe(base, [override]) == load_recipe(changed)


@pytest.mark.parametrize("name", ["atom", "dimp-18"])
def test_a_samples_boxes_cover_the_target(name, library):
    task = tiny_task(name, library, search_size=128)
    for seed in range(6):
        clip = task.draw(np.random.default_rng(seed))
        for patch, box in zip(clip.patches.numpy(), clip.boxes.tolist(), strict=True):
            rows, columns = np.nonzero(patch[..., 0] > 140)
            seen = Box.from_xyxy(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
            assert iou(seen, Box.from_xyxy(*np.clip(Box(*box).xyxy, 0, 128))) > 0.75


@pytest.mark.parametrize(("name", "frozen"), [("atom", True), ("dwop-efo-s", True), ("dimp-18", False)])
def test_a_few_samples_are_overfitted(name, frozen, library):
    torch.manual_seed(0)
    task = tiny_task(name, library, search_size=32)
    model = task.build_model()
    before = {key: value.clone() for key, value in model.state_dict().items()}
    objective, optimiser = task.objective(model), torch.optim.Adam(model.parameters(), 3e-3 if frozen else 3e-4)
    batch = default_collate([task.draw(np.random.default_rng(seed)) for seed in range(3 if frozen else 2)])
    losses = []
    for _ in range(40 if frozen else 10):
        optimiser.zero_grad()
        losses.append(objective(batch)["loss"])
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.5 * losses[0]
    changed = {key for key, value in model.state_dict().items() if not torch.equal(value, before[key])}
    assert any(key.startswith("backbone.") for key in changed) != frozen
    assert frozen or {f"optimiser.{key}" for key in model.optimiser.state_dict()} <= changed


def test_compact_weights_leave_out_the_backbone(library, tmp_path):
    backbone = ResNet(18).state_dict()
    save_file(backbone, tmp_path / "resnet.safetensors")
    task = tiny_task("atom-s", library, frozen_backbone=str(tmp_path / "resnet.safetensors"))
    model = task.build_model()
    task.save(model, tmp_path)
    assert torch.equal(model.backbone.conv1.weight, backbone["conv1.weight"])
    assert set(load_file(tmp_path / "weights.safetensors")) == {f"overlap.{key}" for key in model.overlap.state_dict()}
    with pytest.raises(InputError, match="not the backbone"):
        tiny_task("atom-s", library, frozen_backbone=str(tmp_path / "resnet.safetensors"), depth=34).build_model()


@pytest.mark.parametrize("name", ["tomp-50", "tomp-50-dpe"])
def test_tomp_overfits_a_few_samples_and_keeps_its_early_layers_and_statistics(name, library):
    torch.manual_seed(0)
    recipe = load_recipe(name)
    settings = dataclasses.replace(recipe.settings, backbone=None, model=TINY[name] | {"dropout": 0.0})
    task = find_task(recipe.task)(settings, library)
    model = task.build_model()
    before = {key: value.clone() for key, value in model.state_dict().items()}
    objective, optimiser = task.objective(model), torch.optim.Adam(model.parameters(), 1e-3)
    batch = default_collate([task.draw(np.random.default_rng(seed)) for seed in range(2)])
    for patch, box in zip(batch.patches.flatten(0, 1), batch.boxes.flatten(0, 1).tolist(), strict=True):
        x, y = np.clip(Box(*box).centre, 0, 63).astype(int)
        assert patch[y, x, 0] > 140
    losses = []
    for _ in range(12):
        optimiser.zero_grad()
        losses.append(objective(batch)["loss"])
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.5 * losses[0]
    assert all(each.grad is not None for each in model.parameters() if each.requires_grad)
    changed = {key for key, value in model.state_dict().items() if not torch.equal(value, before[key])}
    assert {key.split(".")[1] for key in changed if key.startswith("backbone.")} == {"layer3"}
    assert not any(key.startswith("backbone.") and "running" in key for key in changed)
    assert any(key.startswith("dpe.") for key in changed) == name.endswith("dpe")
