"""The compact trackers with their shipped weights."""

import dataclasses

import numpy as np
import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from safetensors.torch import load_file

import keepsight
from keepsight.geometry.boxes import iou
from keepsight.geometry.masks import mask_iou
from keepsight.geometry.polygons import polygon_iou
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.registry import find_entry
from keepsight.weights.exports import SHIPPED

pytestmark = pytest.mark.parametrize("name", ["atom-s", "dwop-efo-s"])


def test_the_file_holds_the_overlap_network_and_no_more(name):
    file = SHIPPED / name / "weights.safetensors"
    with torch.device("meta"):
        needed = find_entry(name).build_model().overlap.state_dict(prefix="overlap.")
    assert {key: value.shape for key, value in load_file(file).items()} == {k: v.shape for k, v in needed.items()}
    assert file.stat().st_size <= 4e6


def test_it_corrects_a_box_that_has_gone_loose(name):
    if not isinstance(try_to_load_from_cache(find_entry(name).config.frozen_backbone, "model.safetensors"), str):
        pytest.skip("needs the backbone, which the first run of atom-s downloads")
    clip, overlaps = SyntheticClip(6), []
    method = keepsight.create(name, blurs=(), rotations=(), first_steps=3, size_rate=1, centre_rate=1).method
    for seed in range(4):  # of its random candidates, which move the overlap by 0.05
        method.config = dataclasses.replace(method.config, seed=seed)
        state = method.start(clip.image(0), clip.box(0))
        state.box = state.box.scaled(1.4, 1.2)
        *_, result = (method.step(state, clip.image(index)) for index in range(1, 6))
        assert result.visible
        overlaps.append(iou(result.box, clip.box(5)))
    assert np.mean(overlaps) > 0.78
    assert (result.mask is not None) == (name == "dwop-efo-s")
    if result.mask is not None:
        assert mask_iou(result.mask, clip.mask(5)) > 0.7
        assert polygon_iou(result.polygon, clip.polygon(5)) > 0.7
