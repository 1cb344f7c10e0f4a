import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight import InputError
from keepsight.measuring.planes import ground_plane, scaled_plane

ROAD = ["100,400=0,0m", "500,400=4,0m", "350,100=4,30m", "250,100=0,30m"]  # its edges meet at (300, 0)


@pytest.mark.parametrize("text", ["250px=2m", "250 px = 2 m", "2m=250px", "250=2m", "125PX=1.0m", "2.5e2px=2m"])
def test_a_scale_as_people_type_it(text):
    plane = scaled_plane(text)
    assert plane.unit == "m"
    assert plane.place(np.array([[500, 125]])) == pytest.approx(np.array([[4, 1]]))


@pytest.mark.parametrize(
    "text", ["250", "250px=1", "250px=1px", "1m=2m", "250px=1,5m", "0px=1m", "9px=-1m", "1e999=1m"]
)
def test_a_scale_that_cannot_be_used_is_quoted(text):
    with pytest.raises(InputError, match=f"'{text}'"):
        scaled_plane(text)


@given(st.floats(0, 75), st.floats(0, 360), st.permutations(range(4)), st.sampled_from([0, 5_400_000]))
def test_ground_points_undo_any_camera(tilt, turn, order, origin):
    corners = np.array([(-3, -2), (3, -2), (3, 2), (-3, 2), (0.7, -1.3)])
    rotation = cv2.Rodrigues(np.radians([tilt, 0, 0]))[0] @ cv2.Rodrigues(np.radians([0, 0, turn]))[0]
    seen = corners @ rotation[:, :2].T + (0, 0, 10)
    pixels, places = 900 * seen[:, :2] / seen[:, 2:] + (640, 360), corners + origin
    plane = ground_plane(["{},{}={},{}m".format(*pixels[place], *places[place]) for place in order])
    assert plane.place(pixels) == pytest.approx(places, abs=1e-3)


def test_nothing_lies_beyond_the_horizon():
    near, sky = ground_plane(ROAD).place(np.array([[300, 200], [300, -5]]))
    assert near == pytest.approx((2, 10))
    assert np.isnan(sky).all()


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (ROAD[:3], "four points"),
        ([*ROAD[:2], "350,100=0,30m", "250,100=4,30m"], "swapped"),
        ([*ROAD[:3], "300,400=0,30m"], "one line in the picture"),
        ([*ROAD[:3], "250,100=2,0m"], "one line on the ground"),
        ([*ROAD[:3], "250,100=0,30ft"], "ft and m"),
        ([point[:-1] for point in ROAD], "one unit"),
        ([*ROAD[:3], "250,100"], "'250,100'"),
    ],
)
def test_ground_points_that_fix_no_plane_are_refused(points, cause):
    with pytest.raises(InputError, match=cause):
        ground_plane(points)
