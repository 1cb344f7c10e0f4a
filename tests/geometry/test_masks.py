import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import largest_contour, mask_box, mask_iou, pixel_span, polygon_mask
from keepsight.geometry.polygons import box_corners

SHAPE = (14, 18)
pixel_boxes = st.builds(Box, st.integers(0, 8), st.integers(0, 6), st.integers(2, 10), st.integers(2, 8))


@given(pixel_boxes)
def test_a_box_of_whole_pixels_survives_as_a_mask_and_as_a_contour(box):
    mask = polygon_mask(box_corners(box), SHAPE)
    assert mask.sum() == mask[pixel_span(box, SHAPE)].size == box.area
    assert mask_box(mask) == box
    assert Box.around(largest_contour(mask)) == pytest.approx(box, abs=0.5)


@given(st.integers(0, 10**6), st.integers(3, 9))
def test_a_pixel_is_inside_when_its_centre_is(seed, count):
    polygon = np.random.default_rng(seed).uniform(-6, 24, (count, 2)).astype(np.float32)
    expected = [cv2.pointPolygonTest(polygon, (x + 0.5, y + 0.5), False) > 0 for y, x in np.ndindex(SHAPE)]
    assert polygon_mask(polygon, SHAPE).ravel().tolist() == expected


@pytest.mark.parametrize("box", [Box(-9, 2, 5, 5), Box(2, 30, 5, 5), Box(40, 40, 5, 5), Box(3.6, 3.6, 0.5, 0.5)])
def test_a_shape_that_holds_no_pixel_centre_gives_an_empty_mask(box):
    mask = polygon_mask(box_corners(box), SHAPE)
    assert mask.shape == SHAPE
    assert mask_box(mask) is None
    assert largest_contour(mask).shape == (0, 2)


def test_overlap_of_hand_worked_masks():
    first, second, empty = np.array([[[1, 1, 0]], [[0, 1, 1]], [[0, 0, 0]]], bool)
    assert (mask_iou(first, second), mask_iou(first, empty), mask_iou(empty, empty)) == (1 / 3, 0, 1)


def test_the_contour_is_the_outer_edge_of_the_largest_piece():
    mask = np.zeros(SHAPE, bool)
    mask[0:2, 0:2] = mask[4:12, 5:15] = True
    mask[6:9, 8:11] = False
    assert Box.around(largest_contour(mask)) == (5, 4, 10, 8)
    assert Box.around(largest_contour(mask.T)) == (4, 5, 8, 10)
