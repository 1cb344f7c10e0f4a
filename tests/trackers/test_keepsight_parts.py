"""The parts of the default tracker that need no network."""

import pickle

import cv2
import numpy as np
import pytest

from keepsight.geometry.boxes import Box, iou
from keepsight.methods.keepsight.colours import resemblance, target_colours
from keepsight.methods.keepsight.look_alikes import LIFETIME, LookAlikes
from keepsight.methods.keepsight.references import FRESH_FRAMES, ReferenceFrame
from keepsight.methods.keepsight.registration import Anchor
from keepsight.methods.keepsight.search import Candidates, Detection
from keepsight.methods.keepsight.steadying import Carrier
from keepsight.methods.keepsight.templates import Template, joined
from keepsight.methods.keepsight.tiles import Thumbnail, Tiles


def texture(seed, width=480, height=360, grain=8):
    coarse = np.random.default_rng(seed).integers(256, size=(height // grain, width // grain, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("seed", range(12))
def test_registration_measures_a_shift_and_a_zoom(seed):
    rng, picture = np.random.default_rng(seed), texture(seed)
    box = Box.at((240, 180), *rng.uniform(25, 110, 2))
    shift, zoom = rng.uniform(-0.08, 0.08, 2) * box[2:], rng.uniform(0.95, 1.05)
    motion = np.column_stack([zoom * np.eye(2), shift + (1 - zoom) * np.subtract(box.centre, 0.5)])
    anchor, region = Anchor.of(picture, box)
    match = anchor.find(cv2.warpAffine(picture, motion, (480, 360), flags=cv2.INTER_LANCZOS4), region)
    assert match.region.centre == pytest.approx(box.centre + shift, abs=0.15)
    assert match.region.w / box.w == pytest.approx(zoom, abs=0.005)
    assert match.likeness > 0.95


@pytest.mark.parametrize("other", [texture(1), np.zeros((360, 480, 3), np.uint8)], ids=["unrelated", "black"])
def test_registration_does_not_match_another_picture(other):
    anchor, region = Anchor.of(texture(0), Box(200, 150, 60, 60))
    assert anchor.find(other, region).likeness < 0.4


def test_an_unchanged_picture_is_corrected_only_by_what_exceeds_the_networks_noise():
    picture, box = texture(0), Box(200, 150, 100, 100)
    carrier = Carrier(picture, box)
    assert carrier.advance(picture, np.zeros(2))
    assert carrier.corrected(picture, Box(203, 148, 100, 104)).box == pytest.approx(box)
    assert carrier.corrected(picture, Box(200, 150, 110, 100)).box == pytest.approx((200, 150, 106, 100))
    assert carrier.corrected(picture, Box(20, 30, 80, 80)).box == (20, 30, 80, 80)


@pytest.mark.parametrize("seed", range(6))
def test_a_sweep_begins_where_the_thumbnail_fits(seed):
    rng, picture = np.random.default_rng(seed), texture(seed, grain=12)
    size = rng.uniform(20, 50, 2)
    target, last = Box(*rng.uniform(20, 280, 2), *size), Box(400, 300, *size)
    sweep = Tiles(Thumbnail.of(picture, target), last, last.scaled(3, 3), 480, 360)
    sweep.scan(picture)
    assert iou(sweep.next_place(), target) > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_plain_area_of_the_targets_colour_does_not_come_before_the_target(seed):
    rng = np.random.default_rng(seed)
    before, after = np.full((2, 600, 800, 3), 245, np.uint8)
    after[:, :400] = 60
    x, y = rng.integers((450, 50), (750, 550))
    before[20:26, 20:26] = after[y : y + 6, x : x + 6] = rng.integers(45, 75, (6, 6, 3))
    last = Box(20, 20, 6, 6)
    sweep = Tiles(Thumbnail.of(before, last), last, last.scaled(3, 3), 800, 600)
    sweep.scan(after)
    assert iou(sweep.next_place(), (x, y, 6, 6)) > 0.3


def test_a_sweep_covers_the_frame_although_one_place_fits_best():
    picture, last = texture(0), Box(400, 20, 30, 30)
    sweep, seen = Tiles(Thumbnail.of(picture, last), last, last.scaled(3, 3), 480, 360), np.zeros((360, 480), bool)
    for _ in range(300):
        sweep.scan(picture)
        left, top, right, bottom = np.clip(sweep.next_place().scaled(3, 3).xyxy, 0, None).round().astype(int)
        seen[top:bottom, left:right] = True
    assert seen.mean() > 0.97


def test_a_look_alike_is_remembered_moves_along_and_is_forgotten():
    target, twin, known = Box(0, 0, 10, 10), Box(20, 0, 10, 10), LookAlikes()

    def observe(twin_score):
        known.observe(Candidates(np.array([target, twin]), np.array([0.7, twin_score]), *[None] * 4), target)

    observe(0.3)
    assert known.include(twin, target)
    assert not known.include(target, target)
    assert not known.include(twin, expected=twin)
    known.move(np.array([0, 15]))
    assert known.include(twin._replace(y=15), target)
    assert not known.include(twin, target)
    for _ in range(LIFETIME):
        observe(0.01)
    assert not known.include(twin._replace(y=15), target)


def test_a_targets_colours_leave_out_the_background_within_its_box():
    def colours(target, background):
        image, mask = np.full((40, 40, 3), background, np.uint8), np.full((20, 20), -9.0)
        image[10:30, 16:24], mask[5:15, 8:12] = target, 9
        return target_colours(Detection(Box(8, 8, 24, 24), 1, Candidates(*[None] * 3, Box(0, 0, 40, 40), image, mask)))

    blue, white, grass, sand = (20, 30, 150), (230, 230, 230), (60, 140, 40), (200, 170, 110)
    assert resemblance(colours(blue, grass), colours(blue, sand)) > 0.9
    assert resemblance(colours(blue, grass), colours(white, grass)) < 0.1


def test_a_very_narrow_frame_is_told_from_another_scene():
    picture = texture(0, 16, 2000)
    reference = ReferenceFrame(picture, Box(0, 0, 10, 10))
    assert reference.is_scene_of(picture)
    assert not reference.is_scene_of(picture // 4)


def test_a_reference_frame_that_is_kept_for_long_takes_little_memory():
    picture = texture(0, grain=24)
    reference = ReferenceFrame(picture, Box(0, 0, 10, 10))
    for _ in range(2 * FRESH_FRAMES):
        reference.grow_older()
    assert len(pickle.dumps(reference)) < picture.nbytes / 5
    assert np.abs(reference.pixels().astype(int) - picture).mean() < 2
    assert reference.is_scene_of(picture)
    assert not reference.is_scene_of(picture // 4)


def test_packed_templates_join_as_their_arrays_would():
    rng = np.random.default_rng(0)
    shapes = (1, 4), (1, 4, 6), (1, 2, 5, 3), (1, 2, 5, 3)
    templates = [
        [rng.normal(0, 10.0**place, shape).astype(np.float32) for place, shape in enumerate(shapes)] for _ in range(3)
    ]
    found = joined(*(Template.pack(coverage, outputs) for coverage, *outputs in templates))
    for place, (array, parts) in enumerate(zip(found, zip(*templates, strict=True), strict=True)):
        assert array.dtype == np.float32
        assert array == pytest.approx(np.concatenate(parts, -2 if place else -1), abs=1e-4 * 10**place)


@pytest.mark.parametrize("seed", range(5))
def test_the_cameras_shift_is_measured_and_not_imagined(seed):
    scene, (x, y) = texture(seed, 960, 720, grain=16), np.random.default_rng(seed).integers(-100, 100, 2)
    reference = ReferenceFrame(scene[180:540, 240:720], Box(0, 0, 10, 10))
    assert reference.camera_shift(scene[180 - y : 540 - y, 240 - x : 720 - x]) == pytest.approx((x, y), abs=2)
    assert not reference.camera_shift(texture(seed + 9, grain=16)).any()
    assert not reference.camera_shift(np.zeros_like(reference.pixels())).any()
