import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.evaluation.pixel_overlap import pysot_overlap, toolkit_overlap
from keepsight.geometry.polygons import polygon_iou, rotated_box
from keepsight.geometry.regions import RunLengthMask

EMPTY = RunLengthMask.encode(np.zeros((4, 4), bool))
places, sides = st.floats(400, 600), st.floats(150, 400)
polygons = st.builds(rotated_box, st.tuples(places, places), st.tuples(sides, sides), st.floats(0, 180))


@pytest.mark.parametrize(
    ("first", "second", "recorded"),
    [
        ([57.2, 13.2, 11.4, 6.2], [60, 14.7, 8.5, 3.5], 0.484848),
        ([22.8, 3.6, 17.6, 14.8], [26.7, 3.3, 34.1, 1.4, 39.1, 20.5, 31.7, 22.4], 0.416938),
        ([6.4, 19.3, 13.3, 19.2, 13.3, 22.2, 6.5, 22.3], [5.9, 18.1, 8.2, 16.7, 9.9, 19.5, 7.6, 20.9], 0.25),
    ],
)
def test_values_recorded_from_the_vot_toolkit(first, second, recorded):
    assert toolkit_overlap(np.array(first), np.array(second), 80, 60) == pytest.approx(recorded, abs=1e-6)


def test_pysot_includes_a_boxs_far_edges_and_the_toolkit_does_not():
    a, b = np.array([0, 0, 4, 4]), np.array([2, 0, 4, 4])
    assert (pysot_overlap(a, b, 50, 50), toolkit_overlap(a, b, 50, 50)) == (3 / 7, 2 / 6)


def test_only_pixels_in_the_frame_count():
    a, b = np.array([-50, 0, 60, 10]), np.array([0, -1e6, 10, 1e6 + 10])
    assert pysot_overlap(a, b, 50, 50) == toolkit_overlap(a, b, 50, 50) == 1


def test_empty_regions():
    assert toolkit_overlap(EMPTY, np.full(4, np.nan), 9, 9) == 1
    assert toolkit_overlap(EMPTY, np.ones(4), 9, 9) == pysot_overlap(np.full(4, np.nan), np.ones(4), 9, 9) == 0


@given(polygons, polygons, st.sampled_from([pysot_overlap, toolkit_overlap]))
def test_large_polygons_overlap_nearly_as_their_areas_do(a, b, overlap):
    found = overlap(a.ravel(), b.ravel(), 1000, 1000)
    assert found == overlap(b.ravel(), a.ravel(), 1000, 1000) == pytest.approx(polygon_iou(a, b), abs=0.02)
