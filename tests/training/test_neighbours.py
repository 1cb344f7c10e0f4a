"""What the default tracker learns from the other objects in a picture, and from a teacher."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils.data import default_collate

from keepsight.geometry.boxes import Box, iou
from keepsight.methods.keepsight.clips import ClipSampling, sample_clip
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.keepsight.model import KeepsightModel
from keepsight.methods.keepsight.objective import KeepsightObjective
from keepsight.training.data import instances
from keepsight.training.data.instances import Annotation, Matte, Subject, decode
from keepsight.training.data.library import Library, neighbour
from keepsight.training.data.scenes import Staging
from tests.support.tiny_keepsight import TINY

CONFIG = KeepsightConfig(**TINY["keepsight-s"])
TARGET, TWIN, PART, SPECK = Box(100, 100, 30, 40), Box(300, 100, 30, 40), Box(105, 100, 12, 12), Box(10, 10, 2, 2)
PLAIN = Staging(pasted=0, pasted_large=0, part=0, look_alike=0, occluded=0, absent=0)


def picture():
    return np.random.default_rng(0).integers(256, size=(300, 400, 3), dtype=np.uint8)


def annotated(*others):
    return Annotation(picture, TARGET, None, partial(list, [Annotation(picture, box) for box in others]))


def clips(count, edge_weight=1.0, **sampling):
    library = Library([([Subject([annotated(TWIN)], edge_weight=edge_weight)], 1.0)])
    sampling = ClipSampling(staging=PLAIN, centred=1, **sampling)
    return default_collate([sample_clip(np.random.default_rng(n), library, CONFIG, sampling) for n in range(count)])


def test_a_look_alike_is_never_the_targets_own_part():
    rng = np.random.default_rng(0)
    for _ in range(20):
        assert iou(Box.around(neighbour(rng, decode(annotated(PART, TWIN, SPECK))).outline), TWIN) > 0.99
    assert neighbour(rng, decode(annotated(PART))) is None
    assert neighbour(rng, decode(annotated(PART)), near=True) is not None


def test_a_window_on_a_distant_look_alike_is_labelled_as_without_the_target():
    assert not clips(10, decoyed=1).visible.any()
    assert clips(10).visible.float().mean() > 0.7


@pytest.mark.parametrize("seed", range(5))
def test_a_cropped_mask_keeps_its_place(seed):
    x, y, w, h = np.random.default_rng(seed).integers(5, 60, 4)
    alpha = np.zeros((128, 128), np.uint8)
    alpha[y : y + h, x : x + w] = 255
    matte = Matte.of(alpha)
    assert Box.around(matte.outline()) == (x, y, w, h)
    assert Box.around(matte.body()).scaled(3**0.5, 3**0.5) == pytest.approx((x, y, w, h), abs=0.3)


def test_preloaded_pictures_are_read_once(monkeypatch):
    monkeypatch.setattr(instances, "_preloaded", {})
    reads = []
    annotation = Annotation(lambda: reads.append(1) or picture(), TARGET)
    Library([([Subject([annotation]), Subject([annotation])], 1.0)]).preload()
    assert reads == [1]
    assert decode(annotation).picture[0].shape == (300, 400, 3)
    assert reads == [1]


def test_loose_boxes_teach_edges_less():
    objective = KeepsightObjective(KeepsightModel(CONFIG))
    exact, loose = (objective(clips(4, weight)) for weight in (1.0, 0.25))
    assert loose["giou"].item() == pytest.approx(exact["giou"].item() / 4)
    assert loose["score"].item() == pytest.approx(exact["score"].item())


def test_a_pupil_of_another_width_moves_towards_its_teacher():
    torch.manual_seed(0)
    pupil, teacher, batch = KeepsightModel(replace(CONFIG, width=16)), KeepsightModel(CONFIG), clips(4)
    assert KeepsightObjective(teacher, teacher)(batch)["taught_likeness"].item() == pytest.approx(0, abs=1e-6)
    objective, optimiser, losses = KeepsightObjective(pupil, teacher), torch.optim.Adam(pupil.parameters(), 3e-3), []
    for _ in range(25):
        optimiser.zero_grad()
        terms = objective(batch)
        terms["loss"].backward()
        optimiser.step()
        losses.append(terms["taught_likeness"].item())
    assert losses[-1] < 0.7 * losses[0]
    assert all(parameter.grad is None for parameter in teacher.parameters())
