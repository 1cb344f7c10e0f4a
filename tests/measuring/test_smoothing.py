import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.measuring.smoothing import default_window, smoothed


@given(st.lists(st.floats(0.004, 2), min_size=3, max_size=60), st.floats(0.001, 5))
def test_a_thrown_ball_is_exact_at_any_times(intervals, window):
    times = np.cumsum(intervals)
    points = np.column_stack([3 * times, 5 * times - 4.9 * times**2])
    positions, velocities = smoothed(times, points, window)
    assert positions == pytest.approx(points, abs=1e-5)
    assert velocities == pytest.approx(np.column_stack([np.full_like(times, 3), 5 - 9.8 * times]), abs=1e-4)


def test_jitter_is_damped_unless_the_window_is_0():
    times = np.arange(300) / 30
    points = np.random.default_rng(0).normal(0, 1, (300, 2))
    (raw, rough), (_, calm) = smoothed(times, points, 0), smoothed(times, points, 0.5)
    assert np.array_equal(raw, points)
    assert calm.std() < rough.std() / 5


def test_slow_motion_gets_a_shorter_window():
    assert [default_window(np.arange(99) / rate) for rate in (1, 30, 240)] == pytest.approx([0.5, 0.5, 0.125])
