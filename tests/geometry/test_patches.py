import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.geometry.boxes import Box
from keepsight.geometry.patches import PatchView, cut_patch

# Red is a pixel's column and green its row.
RAMP = np.dstack([*np.meshgrid(np.arange(250), np.arange(200)), np.zeros((200, 250))]).astype(np.uint8)


def test_an_unscaled_patch_repeats_the_border():
    patch = cut_patch(RAMP, np.array([1.9, 198.2]), 6, 6)
    assert patch.pixels[0, :, 0].tolist() == [0, 0, 1, 2, 3, 4]
    assert patch.pixels[:, 0, 1].tolist() == [196, 197, 198, 199, 199, 199]
    assert (*patch.low, *patch.high) == (-1, 196, 5, 202)


def test_a_large_window_keeps_every_nth_pixel_through_the_point():
    patch = cut_patch(RAMP, np.array([100.5, 50]), 19.3, 6)  # every third pixel, six of them
    assert patch.pixels[0, :, 0].tolist() == [94, 97, 100, 103, 106, 109]
    assert patch.pixels[:, 0, 1].tolist() == [44, 47, 50, 53, 56, 59]
    assert (*patch.low, *patch.high) == (93, 42, 111, 60)


def test_the_current_variant_keeps_halves_in_its_coordinates():
    patch = cut_patch(RAMP, np.array([100.0, 50.0]), 6, 7, integer=False)
    assert (*patch.low, *patch.high) == (97.5, 47.5, 104, 54)
    assert patch.pixels[0, :, 0].tolist() == list(range(97, 104))


@given(st.floats(-900, 900), st.floats(-900, 900), st.floats(1e-3, 1e5), st.integers(1, 200), st.booleans())
def test_any_window_gives_a_patch_of_the_frames_values(x, y, side, extent, integer):
    frame = RAMP[-extent:, -extent:]
    pixels = cut_patch(frame, np.array([x, y]), side, 8, integer=integer).pixels
    assert pixels.shape == (8, 8, 3)
    assert (pixels > frame.min((0, 1)) - 0.01).all()


@given(st.floats(-100, 100), st.floats(0.5, 300), st.floats(0.01, 20))
def test_the_way_back_adds_half_a_patch_pixel(x, w, scale):
    view, box = PatchView(np.array([30.0, 40.0]), scale, 288), Box(x, 5, w, 9)
    assert view.to_frame(view.to_patch(box)) == pytest.approx((x + scale / 2, 5 + scale / 2, w, 9), abs=1e-6)
