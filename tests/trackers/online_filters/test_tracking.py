"""The frame loop, on a small random backbone whose overlap network leaves boxes where the filter puts them."""

import dataclasses
import math

import numpy as np
import pytest
import torch

from keepsight.geometry.boxes import Box
from keepsight.geometry.polygons import box_corners, rotated_box
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.atom.method import Atom
from keepsight.methods.dimp.method import Dimp
from keepsight.methods.dwop_efo.method import DwopEfoAtom, DwopEfoDimp
from keepsight.methods.filters import method as filter_method
from keepsight.methods.filters.config import STRIDE
from keepsight.methods.filters.peaks import Peak
from keepsight.methods.filters.refinement import refine
from keepsight.methods.registry import find_entry
from keepsight.runtime.pytorch import TorchNetwork
from keepsight.segmentation.outliner import Outline
from tests.support.tiny_online_filters import TINY

CLIP = SyntheticClip(5, 160, 120)
FRAMES = list(CLIP)
NAMES = {Atom: "atom", Dimp: "dimp-18", DwopEfoAtom: "dwop-efo-18", DwopEfoDimp: "dwop-efo-50"}


@pytest.fixture(scope="module")
def build():
    networks = {}

    def build(kind, **settings):
        entry = find_entry(NAMES[kind])
        config = dataclasses.replace(entry.config, **TINY[entry.name] | {"random_candidates": 0} | settings)
        if entry.model not in networks:
            torch.manual_seed(0)
            model = entry.build_model(config)
            torch.nn.init.zeros_(model.overlap.predictor.weight)
            networks[entry.model] = TorchNetwork(model)
        return kind(config, networks[entry.model])

    return build


@pytest.fixture
def flags(monkeypatch):
    """Flags put in this list overrule the peak logic, one a frame."""
    queued, find_peak = [], filter_method.find_peak

    def overruled(*arguments):
        return Peak(*find_peak(*arguments)[:2], queued.pop(0) if queued else "normal")

    monkeypatch.setattr(filter_method, "find_peak", overruled)
    return queued


def run(method):
    state = method.start(FRAMES[0], CLIP.box(0))
    return state, [method.step(state, frame) for frame in FRAMES[1:]]


@pytest.mark.parametrize(("kind", "tolerance"), [(Atom, 5), (Dimp, 12)])
def test_the_filter_follows_a_moving_patch(build, kind, tolerance):
    def frame(box):
        image = np.full((200, 300, 3), 110, np.uint8)
        image[box.y : box.y + box.h, box.x : box.x + box.w] = (255, 0, 30)
        return image

    first, *later = (Box(60 + 17 * step, 120 - 9 * step, 30, 26) for step in range(5))
    method = build(kind, search_size=160, first_iterations=10)
    state = method.start(frame(first), first)
    for box in later:
        result = method.step(state, frame(box))
        assert result.visible
        assert result.box == pytest.approx(box, abs=tolerance)


@pytest.mark.parametrize(
    ("kind", "sequence", "learns"),
    [
        (Atom, ["normal", "not_found", "hard_negative", "uncertain"], [False, True, True, True]),
        (Dimp, ["normal", "not_found", "hard_negative", "uncertain"], [False, False, True, False]),
        (Dimp, ["uncertain", "normal"], [False, True]),
    ],
)
def test_flags_decide_what_moves_is_stored_and_is_learnt(build, flags, kind, sequence, learns):
    method = build(kind)
    state = method.start(FRAMES[0], CLIP.box(0))
    flags += sequence
    for frame, flag, learn in zip(FRAMES[1:], sequence, learns, strict=False):
        box, count, taps = state.box, state.learner.memory.count, state.learner.taps
        result = method.step(state, frame)
        assert result.visible == (result.box != box) == (flag != "not_found")
        assert state.learner.memory.count - count == (flag in ("normal", "hard_negative"))
        assert np.array_equal(state.learner.taps, taps) != learn


def test_a_centre_stays_near_the_frame_and_a_thin_box_stands(build):
    method = build(Atom)
    state = method.start(FRAMES[0], Box(0, 0, 20, 10))
    view = filter_method.PatchView(np.zeros(2), 1.0, 64)
    levels = method.network("features", np.zeros((1, 64, 64, 3), np.float32))[:2]
    far = np.array([-50.0, 500.0])
    assert method.refined(state, far, view, levels, (120, 160)).centre == pytest.approx((-6 + 1, 123 + 1))
    state.box = Box(0, 0, 70, 10)
    assert method.refined(state, far, view, levels, (120, 160)) == state.box


def test_the_seed_sets_the_run(build, flags):
    first, again, other = (run(build(Atom, seed=seed))[1] for seed in (1, 1, 2))
    assert first == again != other


class Diamond:
    """An outliner that finds a square on its corner, right of the box's centre."""

    def __init__(self, fitted=True):
        self.fitted = fitted

    def describe(self, frame, box):
        return None

    def outline(self, frame, box, description=None):
        polygon = rotated_box(np.add(box.centre, (4, 0)), (10, 10), 45) if self.fitted else box_corners(box)
        return Outline(np.ones(frame.shape[:2], bool), polygon, self.fitted)


@pytest.mark.parametrize(("kind", "plain"), [(DwopEfoAtom, Atom), (DwopEfoDimp, Dimp)])
def test_dwop_efo_centres_and_narrows_its_labels_on_the_rotated_box(build, flags, kind, plain):
    def learnt(method, outliner=None):
        method.outliner = outliner
        state = method.start(FRAMES[0], CLIP.box(0))
        result, memory = method.step(state, FRAMES[1]), state.learner.memory
        assert (result.mask is None) == (result.polygon is None) == (outliner is None)
        return memory.centres[memory.count - 1], memory.spreads[memory.count - 1], state.learner.taps

    centre, _, taps = learnt(build(plain, update_interval=1))
    method = build(kind, update_interval=1, segment_with="none")
    moved, spread, changed = learnt(method, Diamond())
    cell = STRIDE * 5 * math.sqrt(CLIP.box(0).area) / 64
    assert moved - centre == pytest.approx((4 / cell, 0), abs=0.002)
    assert spread == pytest.approx(math.sqrt(0.5))
    assert not np.array_equal(changed, taps)
    assert np.array_equal(learnt(method, Diamond(fitted=False))[2], taps)
    assert np.array_equal(
        learnt(build(kind, update_interval=1, segment_with="none", shrink_labels=False), Diamond())[2], taps
    )
    assert np.array_equal(learnt(method)[2], taps)


def test_dwop_efo_passes_its_switches_to_the_outliner(build, flags):
    assert build(DwopEfoAtom, segment_with="none").outliner is None
    method = build(DwopEfoAtom, fit="none", gate=False, max_area_ratio=2.0)
    assert (method.outliner.config.gate, method.outliner.config.max_area_ratio) == (False, 2.0)
    for result in run(method)[1]:
        assert result.mask.shape == FRAMES[0].shape[:2]
        assert result.polygon == pytest.approx(box_corners(result.box))


@pytest.mark.parametrize(
    ("name", "centre", "sides"), [("atom", (60, 75), (20, 60)), ("atom-s", (53, 57.5), (20, 20 * 3**0.1))]
)
def test_a_compact_tracker_takes_only_a_share_of_the_overlap_networks_change(name, centre, sides):
    config = dataclasses.replace(find_entry(name).config, random_candidates=0, refinement_steps=1)

    def judge(_boxes):
        return np.zeros((1, 1)), np.array([[[0.5, 0.25, 0, 2]]])

    assert refine(Box(40, 40, 20, 20), judge, config, np.random.default_rng(0)) == pytest.approx(Box.at(centre, *sides))


def test_a_weak_peak_is_followed_but_not_called_visible(build, monkeypatch):
    compact = find_entry("atom-s").config
    scores = np.zeros((64, 64))
    scores[32, 48] = 0.15
    monkeypatch.setattr(Atom, "_score_map", lambda *_: (scores, 1, np.full(2, 32.0)))
    settings = {name: getattr(compact, name) for name in ("not_found_score", "visible_score")}
    published, ours = (
        each.step(each.start(FRAMES[0], CLIP.box(0)), FRAMES[0]) for each in (build(Atom), build(Atom, **settings))
    )
    assert (published.visible, ours.visible) == (False, False)
    assert published.box == CLIP.box(0)
    assert ours.box.x > CLIP.box(0).x + CLIP.box(0).area ** 0.5
