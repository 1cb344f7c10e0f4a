import numpy as np
import pytest

pytest.importorskip("transformers")
from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import pixel_span
from keepsight.labelling.finding import BRISK, choose, own_motion, thingness
from keepsight.labelling.shots import split_shots
from keepsight.media.synthetic import SyntheticClip


def masks(*boxes):
    drawn = np.zeros((len(boxes), 64, 64), bool)
    for mask, box in zip(drawn, boxes, strict=True):
        mask[pixel_span(Box(*box), mask.shape)] = True
    return drawn


def test_sky_and_lines_are_not_things():
    thing, at_the_edge, sky, line = map(
        thingness, masks((20, 20, 8, 16), (0, 20, 8, 16), (0, 0, 64, 15), (9, 9, 40, 1))
    )
    assert thing == 1
    assert 0.1 < at_the_edge < 1
    assert max(sky, line) < 0.11


def test_a_look_alike_of_what_is_followed_comes_before_a_better_stranger():
    candidates, likeness = masks((0, 0, 8, 8), (20, 0, 8, 8), (40, 0, 8, 8)), np.eye(3)
    merits = np.array([1, 1, 0.7])
    assert choose(candidates, merits, likeness, candidates[:1], 1) == [(1, None)]
    likeness[0, 2] = likeness[2, 0] = 0.9
    assert choose(candidates, merits, likeness, candidates[:1], 1) == [(2, None)]


def test_a_whole_comes_before_its_parts_and_only_some_parts_are_taken():
    head, shirt, person, same_person = (12, 10, 6, 6), (10, 18, 10, 10), (10, 10, 10, 30), (10, 11, 10, 30)
    chosen = choose(masks(head, shirt, person, same_person), np.array([1, 0.9, 0.8, 0.7]), np.eye(4), masks(), 4)
    assert chosen == [(2, None), (0, 0)]


def test_motion_leaves_out_the_cameras():
    clip = SyntheticClip(3, 288, 256)
    motion = own_motion(clip.image(0)[:, :256].copy(), clip.image(2)[:, 6:262].copy(), 256)
    on_target = clip.mask(0)[:, :256]
    assert np.median(motion[on_target]) > BRISK > 5 * np.median(motion[~on_target])


def test_a_video_is_split_at_a_cut_and_where_a_shot_is_too_long():
    images = [*SyntheticClip(3), *(255 - image for image in SyntheticClip(7))]
    shots = [[number for number, _ in shot] for shot in split_shots(enumerate(images), 5)]
    assert shots == [[0, 1, 2], [3, 4, 5, 6, 7], [8, 9]]
