import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from keepsight.geometry.masks import mask_box, pixel_span
from keepsight.segmentation.logits import boxed_mask, without_specks


@given(st.integers(0, 999), st.integers(1, 90), st.integers(1, 90), st.floats(0, 3))
def test_the_boxed_mask_is_that_of_the_whole_map_enlarged(seed, width, height, threshold):
    logits = (np.random.default_rng(seed).normal(size=(8, 8)) - threshold).astype(np.float32)
    enlarged, mask = cv2.resize(logits, (width, height)), np.zeros((height, width), bool)
    if found := boxed_mask(logits, width, height):
        mask[pixel_span(found[0], mask.shape)] = found[1]
        assert mask_box(mask) == found[0]
    clear = np.abs(enlarged) > 0.2  # a warp may place its samples to 1/32 of a cell
    assert np.array_equal(mask[clear], enlarged[clear] > 0)


def test_a_speck_is_dropped_and_a_second_piece_is_kept():
    logits = np.full((16, 16), -4.0, np.float16)
    logits[2:7, 2:7] = logits[2:7, 9:11] = logits[14, 14] = 4
    assert boxed_mask(without_specks(logits), 160, 80)[0] == (20, 10, 90, 25)
    assert boxed_mask(without_specks(-np.abs(logits)), 160, 80) is None
