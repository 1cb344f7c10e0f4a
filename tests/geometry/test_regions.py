import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from keepsight.geometry.masks import mask_box
from keepsight.geometry.regions import NO_BOX, RunLengthMask, enclosing_box

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=8))


def test_runs_go_row_by_row_and_start_with_background():
    x, y, w, h, runs = RunLengthMask.encode(np.array([[0, 0, 0], [0, 1, 1], [0, 0, 1]], bool))
    assert (x, y, w, h, runs.tolist()) == (1, 1, 2, 2, [0, 2, 1, 1])


@given(masks, st.integers(-10, 10), st.integers(-10, 10))
def test_a_mask_comes_back_in_any_view(mask, left, top):
    expected = np.pad(mask, 20)[20 + top :, 20 + left :][:5, :6]
    np.testing.assert_array_equal(RunLengthMask.encode(mask).decode(6, 5, left, top), expected)


@given(masks)
def test_the_enclosing_box_of_a_mask(mask):
    np.testing.assert_array_equal(enclosing_box(RunLengthMask.encode(mask)), mask_box(mask) or NO_BOX)
