import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight import Box, InputError
from keepsight.configs.segmenter import OutlineConfig
from keepsight.geometry.masks import mask_box, mask_iou, polygon_mask
from keepsight.geometry.polygons import box_corners, polygon_area, polygon_iou, rotated_box
from keepsight.segmentation.base import Segment
from keepsight.segmentation.outliner import Outliner
from tests.support.segmenters import BrightSegmenter, drawn

BAR = rotated_box((80, 60), (70, 30), 30)


def outline(frame, box, **settings):
    return Outliner(BrightSegmenter(), OutlineConfig(**settings)).outline(frame, box)


def ellipse(centre, sides, degrees):
    return cv2.ellipse2Poly((0, 0), (50 * sides[0], 50 * sides[1]), degrees, 0, 360, 6) / 100 + centre


def assert_upright(result, box):
    assert not result.fitted
    assert result.polygon.tolist() == box_corners(box).tolist()


@given(st.floats(50, 110), st.floats(45, 75), st.integers(20, 45), st.integers(0, 180))
def test_an_ellipse_gives_its_own_mask_and_axes(x, y, minor, degrees):
    shape = ellipse((x, y), (70, minor), degrees)
    frame = drawn(shape)
    result = outline(frame, Box.around(shape), fit="ellipse")
    assert result.fitted
    assert mask_iou(result.mask, frame[..., 0] > 0) > 0.97
    assert polygon_iou(result.polygon, rotated_box((x, y), (70, minor), degrees)) > 0.88
    assert result.polygon.mean(0) == pytest.approx((x, y), abs=0.35)


def test_a_large_target_is_placed_as_well_as_a_small_one():
    shape = ellipse((1000, 500), (900, 400), 20)
    frame = drawn(shape, shape=(1080, 1920))
    result = outline(frame, Box.around(shape), fit="ellipse")
    assert result.mask.view(np.uint8).max() == 1
    assert mask_iou(result.mask, frame[..., 0] > 0) > 0.97
    assert polygon_iou(result.polygon, rotated_box((1000, 500), (900, 400), 20)) > 0.95


def test_the_ellipse_overshoots_a_rectangle_and_the_default_fit_does_not():
    frame, box = drawn(BAR), Box.around(BAR)
    assert polygon_area(outline(frame, box, fit="ellipse").polygon) > 1.2 * polygon_area(BAR)
    assert polygon_iou(outline(frame, box).polygon, BAR) > 0.9


def test_cleaning_keeps_a_strand_out_of_the_fit_but_not_out_of_the_mask():
    body = Box(50, 40, 60, 40)
    frame = drawn(box_corners(body), box_corners(Box(110, 60, 16, 2)))
    cleaned, raw = (outline(frame, body, fit="rectangle", clean=clean) for clean in (True, False))
    assert Box.around(cleaned.polygon).w < 63 < 74 < Box.around(raw.polygon).w
    assert mask_box(cleaned.mask) == (50, 40, 76, 40)


def test_cleaning_joins_an_object_across_a_thin_pole():
    frame = drawn(box_corners(Box(50, 40, 29, 40)), box_corners(Box(81, 40, 29, 40)))
    cleaned, raw = (outline(frame, Box(50, 40, 60, 40), fit="rectangle", clean=clean) for clean in (True, False))
    assert [Box.around(each.polygon).w for each in (cleaned, raw)] == pytest.approx([60, 29], abs=1)


@pytest.mark.parametrize("bound", [{"min_overlap": 0.9}, {"min_area_ratio": 0.9}, {"max_area_ratio": 0.4}])
def test_each_bound_of_the_gate_can_refuse_the_rotated_box(bound):
    frame, box = drawn(BAR), Box.around(BAR)
    refused, ungated = outline(frame, box, **bound), outline(frame, box, gate=False, **bound)
    assert outline(frame, box).fitted
    assert ungated.fitted
    assert_upright(refused, box)
    assert np.array_equal(refused.mask, ungated.mask)


def test_without_a_fit_there_is_still_a_mask():
    result = outline(drawn(BAR), Box.around(BAR), fit="none")
    assert_upright(result, Box.around(BAR))
    assert mask_iou(result.mask, polygon_mask(BAR, (120, 160))) > 0.97


@pytest.mark.parametrize("box", [Box(20, 30, 40, 10), Box(-5, -5, 20, 20), Box(400, 9, 20, 20), Box(9, 9, 0, 5)])
def test_an_empty_mask_falls_back_to_the_upright_box(box):
    result = outline(np.zeros((120, 160, 3), np.uint8), box)
    assert_upright(result, box)
    assert np.array_equal(result.mask, polygon_mask(box_corners(box), (120, 160)))


@pytest.mark.parametrize("clean", [True, False])
@pytest.mark.parametrize("specks", [np.s_[::299, ::299], np.s_[range(300), range(300)]], ids=["dots", "line"])
def test_a_contour_that_fixes_no_ellipse_falls_back_even_without_the_gate(specks, clean):
    logits, box = np.full((300, 300), -1, np.float32), Box(0, 0, 300, 300)
    logits[specks] = 1
    outliner = Outliner(BrightSegmenter(), OutlineConfig(fit="ellipse", gate=False, clean=clean))
    result = outliner.trace(Segment(logits, box), box, (300, 300))
    assert_upright(result, box)
    assert np.array_equal(result.mask, logits > 0)


def test_an_object_cut_by_the_frame_is_outlined_as_far_as_it_shows():
    box = Box(-20, 90, 60, 50)
    assert mask_box(outline(drawn(box_corners(box)), box).mask) == (0, 90, 40, 30)


def test_an_unknown_fit_is_refused():
    with pytest.raises(InputError, match="not 'circle'"):
        OutlineConfig(fit="circle")
