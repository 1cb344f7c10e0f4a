"""Times in place of frame numbers, slow motion, and starting far into a video."""

from datetime import timedelta

import numpy as np
import pytest

from keepsight.errors import InputError
from keepsight.media.footage import Footage
from keepsight.media.indexing import find_shortcut
from keepsight.media.moments import parse_position
from keepsight.media.sources import frame_number
from tests.media.test_footage import KINDS, assert_same_in_any_order, distinct_frames
from tests.media.test_image_sequences import write_folder
from tests.support.videos import read_frames, square_frames, write_video


def at(seconds):
    return timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("36", 36),
        ("0:01.5", at(1.5)),
        ("1.5s", at(1.5)),
        (" 0:01,5", at(1.5)),
        ("90:00", at(5400)),
        ("1:02:03", at(3723)),
    ],
)
def test_positions_as_they_are_typed(text, position):
    assert parse_position(text) == position


@pytest.mark.parametrize("text", ["1.5", "-1", "0:75", "1:75:00", "0:00:01:12", "", "9" * 30])
def test_what_is_neither_a_frame_nor_a_time_is_refused(text):
    with pytest.raises(InputError, match=r"0:01\.5"):
        parse_position(text)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_time_names_the_frame_on_the_screen_by_the_true_timestamps(tmp_path, name):
    path = write_video(tmp_path / name, square_frames(), times_ms=[1000, 1040, 1050, 1300, 1340, 2500])
    assert [frame_number(path, at(time)) for time in (0, 0.039, 0.04, 0.29, 1.4, 1.5, 60)] == [0, 0, 1, 2, 4, 5, 6]
    assert [frame.index for frame in read_frames(path, start=at(0.06), end=at(1.4))] == [2, 3, 4]
    with pytest.raises(InputError, match="ends before"):
        read_frames(path, start=at(60))
    with pytest.raises(InputError, match="end cannot be before the start"):
        read_frames(path, start=3, end=at(0.1))


def test_a_time_copied_from_a_track_names_its_frame(tmp_path):
    folder = write_folder(tmp_path / "frames", square_frames(), ".png")
    assert [frame_number(folder, at(time)) for time in (0.033333, 0.066667, 9)] == [1, 2, 6]
    assert frame_number(folder, at(1), fps=2) == 2


@pytest.mark.parametrize("name", ["b-frames.mp4", "b-frames.avi"])
def test_a_rate_given_for_slow_motion_sets_the_times_but_not_the_playback(tmp_path, name):
    path = write_video(tmp_path / name, distinct_frames(12), **KINDS[name][0])
    frames = read_frames(path, fps=200)
    assert [(frame.time, frame.duration) for frame in frames] == [(n / 200, 1 / 200) for n in range(12)]
    assert frame_number(path, at(0.05), fps=200) == 10
    with Footage(path, fps=200) as footage:
        assert (footage.playback.rate, footage.playback.slowdown) == (25, 8)
        assert_same_in_any_order(footage, frames)


@pytest.mark.parametrize("name", KINDS)
def test_a_late_start_skips_ahead_to_the_same_frames(tmp_path, name):
    options, can_skip = KINDS[name]
    uneven = {"times_ms": np.cumsum([0, *[40, 10, 90] * 60]).tolist()} if "times_ms" in options else {}
    whole = read_frames(path := write_video(tmp_path / name, distinct_frames(180), **options | uneven))
    assert (find_shortcut(path, 110).frame > 100) == (can_skip and "refresh" not in name)
    for start in (104, 111, 179):
        assert frame_number(path, at(whole[start].time + 0.001)) == start
        for got, want in zip(read_frames(path, start=start), whole[start:], strict=True):
            assert (got.index, got.time, got.duration) == (want.index, want.time, want.duration)
            assert np.array_equal(got.image, want.image)
