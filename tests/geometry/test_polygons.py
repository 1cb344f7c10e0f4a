import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.geometry.boxes import Box, iou
from keepsight.geometry.polygons import (
    box_corners,
    ellipse_box,
    minimum_area_box,
    polygon_area,
    polygon_iou,
    rotated_box,
)

places, lengths, angles = st.floats(-50, 50), st.floats(4, 100), st.floats(-400, 400)
boxes = st.builds(Box, places, places, lengths, lengths)
rectangles = st.builds(rotated_box, st.tuples(places, places), st.tuples(lengths, lengths), angles)


def inscribed_ellipse(rectangle):
    turns = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    return rectangle.mean(0) + np.column_stack([np.cos(turns), np.sin(turns)]) @ (rectangle[[1, 3]] - rectangle[0]) / 2


def test_a_positive_angle_turns_clockwise_on_screen():
    corners = rotated_box((0, 0), (10, 5), np.degrees(np.arctan2(3, 4)))
    assert corners == pytest.approx(np.array([[-2.5, -5], [5.5, 1], [2.5, 5], [-5.5, -1]]))


@given(lengths, lengths, st.floats(-44, 44), st.integers(-4, 4))
def test_the_same_rectangle_has_the_same_corners_however_it_is_described(w, h, angle, quarters):
    sides = (h, w) if quarters % 2 else (w, h)
    corners = rotated_box((7, 9), sides, angle + 90 * quarters)
    assert corners == pytest.approx(rotated_box((7, 9), (w, h), angle), abs=1e-9)
    assert polygon_area(corners) == pytest.approx(w * h)


def test_overlap_of_hand_worked_polygons():
    square = [0, 0, 2, 0, 2, 2, 0, 2]
    assert polygon_iou(square, [1, 0, 2, 1, 1, 2, 0, 1]) == pytest.approx(1 / 2)
    assert polygon_iou(square, rotated_box((1, 1), (2, 2), 45)) == pytest.approx(2**-0.5)
    for other in ([2, 0, 4, 0, 4, 2, 2, 2], [5, 5, 6, 5, 6, 6], [0, 0, 1, 1, 2, 2], [1] * 8, [np.nan] * 8):
        assert polygon_iou(square, other) == polygon_iou(other, square) == 0


@given(boxes, boxes, angles)
def test_overlap_of_boxes_turned_together_is_that_of_the_boxes(first, second, degrees):
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    a, b = (box_corners(box) @ [[cosine, sine], [-sine, cosine]] + 9000 for box in (first, second))
    assert polygon_iou(a, b[::-1]) == pytest.approx(iou(first, second), abs=1e-4)


@given(rectangles, st.floats(0, 1e-4))
def test_nearly_equal_rectangles_overlap_fully(rectangle, shift):
    assert polygon_iou(rectangle, rectangle + shift) == pytest.approx(1, abs=1e-3)


@given(st.tuples(places, places), lengths, st.floats(1.2, 8), angles)
def test_the_fits_recover_the_rectangle(centre, side, aspect, degrees):
    rectangle = rotated_box(centre, (side * aspect, side), degrees) + 5000
    assert polygon_iou(ellipse_box(inscribed_ellipse(rectangle)), rectangle) > 0.99
    assert polygon_iou(minimum_area_box(rectangle), rectangle) > 0.99


@pytest.mark.parametrize("points", [[], [(0, 0), (4, 1)], [(3, 3)] * 9, [(n, 2 * n) for n in range(9)]])
def test_points_without_an_area_give_no_box(points):
    assert ellipse_box(points) is None
    assert minimum_area_box(points) is None


def test_four_points_fix_no_ellipse():
    assert ellipse_box(box_corners(Box(0, 0, 8, 5))) is None
