import os
from pathlib import Path

import pytest

from keepsight.formats.locks import lock
from keepsight.formats.track_csv import read_track
from keepsight.geometry.boxes import iou
from keepsight.media.images import read_labels
from keepsight.media.synthetic import SyntheticClip
from tests.support.bright import Bright, bright_tracker  # noqa: F401
from tests.support.killing import kill_at_step
from tests.support.videos import difference, read_frames, square_frames, write_video

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL and file locks")
COMMAND = "track", "clip.mp4", "--tracker", "bright", "-o", "track.csv"
BOX = "--box", "8,10,12,12"
TRACK = Path("track.csv")


@pytest.fixture(autouse=True)
def clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("clip.mp4", square_frames(18))


@pytest.fixture
def whole(cli):
    """The CSV of a run that nothing disturbs."""

    def invoke(*arguments):
        assert cli(*COMMAND, *arguments).status == 0
        return TRACK.rename("whole.csv").read_bytes()

    return invoke


def count_steps(monkeypatch):
    steps, step = [], Bright.step
    monkeypatch.setattr(Bright, "step", lambda *given: steps.append(1) or step(*given))
    return steps


@posix_only
@pytest.mark.parametrize("earlier", [None, "an older track"])
def test_a_run_that_was_killed_twice_ends_with_every_frame_once(cli, whole, monkeypatch, earlier):
    expected = whole(*BOX)
    if earlier:
        TRACK.write_text(earlier)
    kill_at_step(6, *COMMAND, *BOX, "--overwrite")
    kill_at_step(4, *COMMAND, *BOX, "--resume")
    assert not earlier or TRACK.read_text() == earlier
    steps = count_steps(monkeypatch)
    assert "going on from frame 9" in cli(*COMMAND, *BOX, "--resume").err
    assert (TRACK.read_bytes(), len(steps)) == (expected, 9)
    assert sorted(path.name for path in Path().iterdir()) == ["clip.mp4", "track.csv", "whole.csv"]


@pytest.mark.parametrize(
    "arguments",
    [
        (*BOX, *BOX, "--label", "ü", "--label", "a,b", "--end", 4),
        ("--box", "14,10,12,12", "--start", 3, "--both-ways", "--end", 6),
        ("--keyframes", "keys.csv", "--end", 9),
    ],
)
def test_a_file_that_is_cut_anywhere_is_completed(cli, whole, arguments):
    Path("keys.csv").write_text("frame,x,y,w,h,absent_until,back_to\n1,10,10,12,12,,\n3,,,,,3,\n7,22,10,12,12,,5\n")
    expected = whole(*arguments)
    for size in [*range(0, len(expected), 37), len(expected) - 2, len(expected)]:
        TRACK.write_bytes(expected[:size])
        assert cli(*COMMAND, *arguments, "--resume").status == 0
        assert TRACK.read_bytes() == expected, size


def test_with_nothing_to_resume_it_is_a_plain_run(cli, whole):
    expected = whole(*BOX)
    assert cli(*COMMAND, *BOX, "--resume").status == 0
    assert TRACK.read_bytes() == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--box", "9,10,12,12"), "another box"),
        ((*BOX, "--label", "car"), "lacks the row of 'car'"),
        ((*BOX, *BOX), "lacks the row of '2'"),
        ((*BOX, "--start", 1), "in frame 1"),
        ((*BOX, "--rotated"), "other columns"),
        ((*BOX, "--masks", "masks"), "lacks the masks"),
        ((*BOX, "-o", "-"), "--output"),
        ((*BOX, "--video", "other.mp4"), "--overwrite"),
    ],
)
def test_the_file_of_another_run_is_left_as_it_is(cli, whole, arguments, cause):
    TRACK.write_bytes(cut := whole(*BOX)[:-70])
    Path("other.mp4").write_text("precious")
    outcome = cli(*COMMAND, "--resume", *arguments)
    assert (outcome.status, TRACK.read_bytes()) == (2, cut)
    assert cause in outcome.err


@pytest.mark.parametrize("other", [{"rate": 30}, {"images": square_frames(18, 80)}, {"images": square_frames(5)}])
def test_another_video_is_noticed(cli, whole, other):
    TRACK.write_bytes(whole(*BOX)[:-70])
    write_video("clip.mp4", **{"images": square_frames(18)} | other)
    assert "cannot resume" in cli(*COMMAND, *BOX, "--resume").err


@posix_only
def test_a_run_that_is_still_alive_keeps_its_file(cli, whole):
    TRACK.write_bytes(cut := whole(*BOX)[:-70])
    with TRACK.open("ab") as file:
        lock(file)
        assert "still writing" in cli(*COMMAND, *BOX, "--resume").err
    assert TRACK.read_bytes() == cut


def test_masks_that_lag_are_made_up_and_the_video_is_whole(cli, whole):
    options = *BOX, "--masks", "masks", "--rotated", "--video", "drawn.mp4"
    expected = whole(*options)
    masks, frames = sorted(Path("masks").iterdir()), read_frames("drawn.mp4")
    labels = [read_labels(path).tolist() for path in masks]
    TRACK.write_bytes(b"".join(expected.splitlines(keepends=True)[:13]))
    masks[9].write_bytes(masks[9].read_bytes()[:40])
    for path in masks[10:]:
        path.unlink()
    assert "from frame 9" in cli(*COMMAND, *options, "--resume", "--overwrite").err
    assert (TRACK.read_bytes(), [read_labels(path).tolist() for path in masks]) == (expected, labels)
    for frame, earlier in zip(read_frames("drawn.mp4"), frames, strict=True):
        assert (frame.time, difference(frame.image, earlier.image) < 2) == (earlier.time, True)


def test_the_default_tracker_takes_up_its_target_far_from_the_first_box(cli):
    (clip := SyntheticClip(60)).write("walk.mp4")
    command = "track", "walk.mp4", "--box", ",".join(map(str, clip.box(0))), "-o", TRACK
    assert cli(*command, "--end", 45).status == cli(*command, "--resume").status == 0
    rows = list(read_track(TRACK))
    assert [row.frame for row in rows] == list(range(60))
    assert iou(clip.box(0), clip.box(45)) == 0
    assert min(iou(row.box, clip.box(row.frame)) for row in rows[46:]) > 0.6
