import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.geometry import crops
from keepsight.geometry.boxes import Box
from keepsight.geometry.crops import Square, clip_to_frame, crop_on_black, crop_on_colour, padding_mask
from tests.support.reference import RECORDED, read_clip, read_table

FRAME = np.random.default_rng(0).integers(1, 256, (30, 40, 3), np.uint8)
squares = st.builds(Square, st.integers(-60, 60), st.integers(-60, 60), st.integers(1, 90))
numbers = st.floats(-500, 500)


def box_of(row, prefix=""):
    return Box(*(float(row[prefix + name]) for name in "xywh"))


def window_of(image, square, fill):
    """The window cut from a generously padded copy."""
    padded = np.pad(image, [(200, 200), (200, 200), (0, 0)], constant_values=fill)
    return padded[200 + square.top :, 200 + square.left :][: square.side, : square.side]


def test_crops_match_the_authors_to_the_byte():
    frame = read_clip()[0][0]
    for row in read_table(RECORDED / "clip/crops.csv"):
        square, size = crops.square_by_area(box_of(row), float(row["factor"])), int(row["size"])
        assert square == tuple(int(row[f"crop_{name}"]) for name in ("x", "y", "side"))
        assert zlib.crc32(crop_on_black(frame, square, size).tobytes()) == int(row["crop_crc32"])
        assert padding_mask(frame, square, size).sum() == int(row["mask_count"])


def test_clipping_matches_the_authors():
    for row in read_table(RECORDED / "clip/clipping.csv"):
        assert clip_to_frame(box_of(row), width=320, height=240) == box_of(row, "out_")


def test_windows_on_hand_worked_boxes():
    assert crops.square_by_area(Box(100.5, 81.5, 20, 20), 2) == (90, 72, 40)  # halves round to even
    assert crops.square_by_margin(Box(14.125, 171.75, 58.25, 46.25), 2) == (-10, 142, 105)


@given(squares)
def test_a_crop_is_the_padded_window_resized(square):
    assert np.array_equal(
        crop_on_colour(FRAME, square, 16, (7, 7, 7)), cv2.resize(window_of(FRAME, square, 7), (16, 16))
    )


@given(squares, st.sampled_from([16, 48]))
def test_the_mask_is_the_padding_resized(square, size):
    outside = window_of(np.zeros((29, 39, 1)), square, 1)
    assert np.array_equal(padding_mask(FRAME, square, size), cv2.resize(outside, (size, size)) != 0)


def test_a_huge_window_gives_nearly_the_same_crop_without_being_built(monkeypatch):
    exact = crop_on_black(FRAME, Square(-20, -9, 70), 16)
    monkeypatch.setattr(crops, "_LARGEST_EXACT_SIDE", 50)
    assert crop_on_black(FRAME, Square(-20, -9, 70), 16) == pytest.approx(exact.astype(float), abs=5)
    assert crop_on_black(FRAME, Square(-(10**5), -(10**5), 2 * 10**5), 16).shape == (16, 16, 3)


@given(st.builds(Box, numbers, numbers, numbers, numbers))
def test_a_clipped_box_lies_in_the_frame(box):
    clipped = clip_to_frame(box, width=320, height=240)
    assert min(clipped.x, clipped.y) >= 0
    assert min(clipped.w, clipped.h) >= crops.MIN_SIDE
    assert clipped.x + clipped.w <= 320 + 1e-9
    assert clipped.y + clipped.h <= 240 + 1e-9
