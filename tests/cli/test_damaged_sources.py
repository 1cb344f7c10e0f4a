"""A damaged frame, from the file to the rows, the message and the exit status."""

import csv
from datetime import timedelta

import pytest

import keepsight
from keepsight.errors import DamagedFramesError
from tests.media.test_damage import PLAIN, wipe_packet
from tests.support.videos import read_frames, square_frames, write_video

TRACKER = "--tracker", "opencv-csrt"


@pytest.fixture
def clip(tmp_path):
    """Frames 6 and 7 are damaged."""
    wipe_packet(path := write_video(tmp_path / "a.mp4", square_frames(12, 96, 64), options=PLAIN), 6)
    return path


@pytest.mark.parametrize("start", [["--box", "8,10,12,12"], ["--box", "28,10,12,12", "--start", "10", "--both-ways"]])
def test_tracking_goes_on_after_damaged_frames_and_says_which(clip, cli, start):
    track, video = clip.with_name("track.csv"), clip.with_name("drawn.mp4")
    status, _, err = cli("track", clip, *start, *TRACKER, "-o", track, "--video", video)
    assert status == 2
    assert "frames 6 to 7 are damaged" in err.splitlines()[-1]
    rows = list(csv.DictReader(track.read_text().splitlines()))
    assert [int(row["frame"]) for row in rows] == list(range(12))
    assert [row["frame"] for row in rows if row["visible"] == "0"] == ["6", "7"]
    assert all(abs(float(row["x"]) - 8 - 2 * int(row["frame"])) <= 4 for row in rows if row["visible"] == "1")
    assert len(read_frames(video)) == 12

    status, _, err = cli("render", clip, track, "--blur", "-o", blurred := clip.with_name("blurred.mp4"))
    assert (status, len(read_frames(blurred))) == (2, 12)
    assert "frames 6 to 7 are damaged" in err


def test_a_target_cannot_start_in_a_damaged_frame(clip, cli):
    status, out, err = cli("track", clip, "--box", "8,10,12,12", "--start", "6", *TRACKER)
    assert (status, out) == (2, "")
    assert "frame 6 is damaged" in err


def test_a_program_gets_every_frame_before_the_error(clip):
    results, start = [], timedelta(seconds=0.1)
    with pytest.raises(DamagedFramesError, match="6 to 7"):
        results.extend(keepsight.track(clip, (12, 10, 12, 12), tracker="opencv-csrt", start=start, masks=True))
    assert [result.frame for result in results] == list(range(2, 12))
    assert (results[4].box, results[4].score, results[4].mask.any()) == (results[3].box, 0, False)
