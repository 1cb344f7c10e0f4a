import threading

import pytest

import keepsight
from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.videos import packet_spans, square_frames, write_video

BOX = (8, 10, 12, 12)


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "clip.mkv", square_frames(20), options={"bf": "0"})


def test_every_frame_has_a_result_with_its_number_and_time(clip):
    results = list(keepsight.track(clip, BOX, tracker="bright"))
    assert [(r.frame, r.time, r.box) for r in results] == [(n, n / 25, (8 + 2 * n, 10, 12, 12)) for n in range(20)]
    assert isinstance(results[0], keepsight.Result)


def test_start_end_and_settings(clip):
    results = list(keepsight.track(str(clip), (14, 10, 12, 12), tracker="bright", start=3, end=4, level=255))
    assert [(result.frame, result.visible) for result in results] == [(3, True), (4, False)]


def test_the_colour_order_of_arrays_does_not_apply_to_files(clip):
    # Only in the blue channel is the ground above this level.
    *_, last = keepsight.track(clip, BOX, tracker="bright", end=1, level=60, color="bgr")
    assert last.box.h < 15


def test_leaving_early_stops_the_reading_thread(clip):
    before = set(threading.enumerate())
    results = keepsight.track(clip, BOX, tracker="bright")
    next(results)
    (reader,) = set(threading.enumerate()) - before
    results.close()
    reader.join(5)
    assert not reader.is_alive()


def test_results_come_before_the_damage_is_raised(clip):
    clip.write_bytes(clip.read_bytes()[: packet_spans(clip)[10][0]])
    results = []
    with pytest.raises(keepsight.InputError, match="at frame 10"):
        results.extend(keepsight.track(clip, BOX, tracker="bright"))
    assert len(results) == 10


@pytest.mark.parametrize("source", [square_frames(2), "", None])
def test_what_is_no_source_is_refused(source):
    with pytest.raises(keepsight.InputError, match="a source is a file"):
        next(keepsight.track(source, BOX, tracker="bright"))
