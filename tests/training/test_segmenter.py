from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.utils.data import default_collate

from keepsight.configs.segmenter import SegmenterConfig
from keepsight.geometry.masks import mask_box, mask_iou
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.segmenter.crops import MaskSampling
from keepsight.methods.segmenter.model import SegmenterModel
from keepsight.methods.segmenter.task import SegmenterSettings, SegmenterTask
from keepsight.runtime.openvino import OpenvinoNetwork
from keepsight.runtime.pytorch import TorchNetwork
from keepsight.segmentation.choice import LIGHT_WEIGHTS
from keepsight.segmentation.light import LightSegmenter
from keepsight.training.data.instances import Annotation, Subject
from keepsight.training.data.library import Library
from keepsight.training.recipe import load_recipe
from keepsight.weights.exports import WEIGHTS_FILE

CLIP = SyntheticClip(40)
SMALL = SegmenterConfig(size=64, width=16)


def task(read_picture=CLIP.image, **sampling):
    masked = [Subject([Annotation(partial(read_picture, n), None, partial(CLIP.mask, n))]) for n in (0, 30)]
    boxed = [Subject([Annotation(partial(read_picture, 9), CLIP.box(9))])]
    return SegmenterTask(SegmenterSettings(SMALL, MaskSampling(**sampling)), Library([(masked, 1), (boxed, 1)]))


def test_the_recipe_loads():
    assert load_recipe("segmenter").settings.model == SegmenterConfig()


@pytest.mark.parametrize("seed", range(6))
def test_picture_box_and_mask_of_a_sample_line_up(seed):
    def silhouette(index):
        return np.repeat(np.where(CLIP.mask(index), 250, 20).astype(np.uint8)[..., None], 3, -1)

    exact = task(silhouette, edge_errors=(0.0,), pasted=0, occluded=0, fenced=0)
    image, inside, truth = (part.numpy() for part in exact.draw(np.random.default_rng(seed)))
    grey = image.mean(-1).reshape(32, 2, 32, 2).mean((1, 3))
    assert mask_iou(grey > (grey.min() + grey.max()) / 2, truth > 0.5) > 0.85
    assert np.multiply(mask_box(inside > 0.5).xyxy, 2) == pytest.approx(mask_box(truth > 0.5).xyxy, abs=2)


@pytest.mark.parametrize("cover", ["occluded", "fenced"])
def test_what_is_covered_leaves_the_mask(cover):
    clear = {"pasted": 0, "occluded": 0, "fenced": 0}
    whole, covered = (
        torch.stack([each.draw(np.random.default_rng(seed)).truth for seed in range(8)])
        for each in (task(**clear), task(**clear | {cover: 1}))
    )
    assert (covered <= whole).all()
    assert 0.4 < covered.sum() / whole.sum() < 0.97


def test_a_few_steps_lower_the_loss_and_leave_the_frozen_parts_alone():
    torch.manual_seed(0)
    training = task()
    model = training.build_model()
    objective = training.objective(model).train()
    frozen = {key: value.clone() for key, value in model.backbone.state_dict().items() if "bn" in key or "stem" in key}
    batch = default_collate([training.draw(np.random.default_rng(seed)) for seed in range(4)])
    optimiser, losses = torch.optim.Adam(model.parameters(), 3e-3), []
    for _ in range(12):
        loss = objective(batch)["loss"]
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < 0.6 * losses[0]
    assert all(torch.equal(value, model.backbone.state_dict()[key]) for key, value in frozen.items())


def test_the_shipped_graph_computes_what_the_model_does():
    model = SegmenterModel(SegmenterConfig())
    model.load_state_dict(load_file(LIGHT_WEIGHTS / WEIGHTS_FILE))
    eager, exported = (
        LightSegmenter(model.config, network).segment(CLIP.image(0), CLIP.box(0)).logits
        for network in (TorchNetwork(model), OpenvinoNetwork(LIGHT_WEIGHTS, "float32"))
    )
    assert exported == pytest.approx(eager, abs=0.01)
