import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.geometry.boxes import Box, cell_coverage, iou
from keepsight.geometry.windows import PADDING_COLOUR, sample_window, window_around

places, sides = st.floats(-500, 500), st.floats(0.5, 800)
boxes = st.builds(Box, places, places, sides, sides)


def test_iou_of_hand_worked_boxes():
    others = [(0, 0, 4, 2), (2, 0, 4, 2), (4, 0, 1, 1), (1, 1, 0, 0), [np.nan] * 4]
    assert iou((0, 0, 4, 2), others).tolist() == pytest.approx([1, 1 / 3, 0, 0, 0])


@given(boxes, boxes)
def test_iou_is_symmetric_and_does_not_depend_on_the_frame_of_reference(first, second):
    window = Box(-7, 3, 20, 50)
    assert 0 <= iou(first, second) == iou(second, first) <= 1
    assert iou(first.relative_to(window), second.relative_to(window)) == pytest.approx(iou(first, second), abs=1e-9)


@given(boxes, boxes)
def test_conversions_return_the_same_box(box, window):
    for same in (
        Box.from_xyxy(*box.xyxy),
        Box.around(box.xyxy),
        Box.from_centre(*box.centre, box.w, box.h),
        box.relative_to(window).placed_in(window),
    ):
        assert same == pytest.approx(box, abs=1e-6)


@given(boxes, boxes)
def test_a_box_takes_a_share_of_a_change_in_size_and_keeps_its_centre(box, previous):
    assert box.sized_from(previous, 1) == box
    assert box.sized_from(previous, 0) == pytest.approx(Box.at(box.centre, previous.w, previous.h))
    assert box.sized_from(previous, 0.5).area == pytest.approx((box.area * previous.area) ** 0.5)


def test_cell_coverage_of_a_hand_worked_box():
    assert cell_coverage(Box(0.25, -1, 0.75, 1.25), 2).tolist() == [[0.25, 0.5], [0, 0]]


@given(boxes)
def test_a_window_covers_its_box_however_thin(box):
    window = window_around(box, 2)
    assert window.area == pytest.approx(4 * box.area)
    assert window.centre == pytest.approx(box.centre, abs=1e-6)
    assert window.w > box.w
    assert window.h > box.h


@given(st.builds(Box, st.floats(2, 50), st.floats(2, 50), st.floats(4, 200), st.floats(4, 200)))
def test_a_sampled_window_shows_the_pixels_under_it(window):
    columns, rows = np.meshgrid(np.arange(256), np.arange(256))
    patch = sample_window(np.dstack([columns, rows, rows]).astype(np.uint8), window, 32)
    centres = (np.arange(32) + 0.5) / 32
    assert patch[0, :, 0] == pytest.approx(window.x + centres * window.w - 0.5, abs=1.05)
    assert patch[:, 0, 1] == pytest.approx(window.y + centres * window.h - 0.5, abs=1.05)


def test_an_aligned_window_is_copied_and_padded():
    frame = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    patch = sample_window(frame, Box(-2, 0, 8, 8), 8)
    assert np.array_equal(patch[:, 2:], frame[:, :6])
    assert (patch[:, :2] == PADDING_COLOUR).all()
