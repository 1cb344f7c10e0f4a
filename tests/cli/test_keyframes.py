from pathlib import Path

import pytest

from keepsight.formats.track_csv import read_track
from keepsight.media.images import read_labels
from tests.support.bright import Bright, bright_tracker  # noqa: F401
from tests.support.scenes import JUMP, LENGTH, lower_box, upper_box, write_scene
from tests.support.videos import packet_spans, read_frames, square_frames, write_video

CLEAN = "frame,x,y,w,h\n0,4,8,12,12\n10,48,8,12,12\n"


@pytest.fixture
def track(cli, tmp_path, monkeypatch):
    """Runs `keepsight track` to a.csv, with `keys` as the text of its keyframe file."""
    monkeypatch.chdir(tmp_path)
    write_scene("clip.mp4")

    def run(*arguments, keys=None, source="clip.mp4"):
        if keys is not None:
            Path("keys.csv").write_bytes(keys.encode())
            arguments += "--keyframes", "keys.csv"
        return cli("track", source, "--tracker", "bright", "-o", "a.csv", "--overwrite", *arguments)

    return run


def seen(label="1"):
    return {row.frame: tuple(row.box) for row in read_track("a.csv") if row.visible and row.target == label}


@pytest.mark.parametrize(
    ("keys", "arguments"),
    [
        (CLEAN, ()),
        ("10 48 8 12 12\n\n0\t4\t8\t12\t12", ()),
        ("10, (48, 8, 12, 12)\n0;4;8;12;12", ()),
        ("\ufeffX;Y;Width;Height;Frame no.\r\n4;8;12;12;0\r\n48;8;12;12;10.0\r\n;;;;\r\n", ()),
        ("label,frame,x,y,w,h\n1,0,4,8,12,12\n1,10,48,8,12,12\nTotal,10,52,16,24,24", ()),
        ("0,4,8,16,20\n10,48,8,60,20", ("--box-format", "xyxy")),
        ("10,48,8,12,12", ("--box", "4,8,12,12")),
    ],
)
def test_a_second_keyframe_puts_a_lost_track_right(track, keys, arguments):
    assert track(*arguments, keys=keys).status == 0
    rows = list(read_track("a.csv"))
    assert [(row.frame, row.target, row.box) for row in rows] == [(n, "1", upper_box(n)) for n in range(LENGTH)]


def test_both_ways_gives_rows_video_and_masks_in_the_order_of_frames(track):
    keys = "frame,label,x,y,w,h\n3,low,64,40,10,14\n2,up,8,8,12,12\n"
    assert track("--both-ways", "--end", 3, "--video", "a.mp4", "--masks", "masks", keys=keys).status == 0
    assert seen("low") == {frame: lower_box(frame) for frame in range(4)}
    times = [frame.time for frame in read_frames("clip.mp4", end=3)]
    assert [(row.time, row.target) for row in read_track("a.csv")] == [(t, n) for t in times for n in ("low", "up")]
    assert [frame.time for frame in read_frames("a.mp4")] == times
    assert read_labels(Path("masks/000000.png"))[[47, 14], [75, 10]].tolist() == [1, 2]


def test_both_ways_from_a_box(track):
    track("--box", "56,8,12,12", "--start", 14, "--both-ways")
    assert seen() == {frame: upper_box(frame) for frame in range(JUMP, LENGTH)}
    assert len(list(read_track("a.csv"))) == LENGTH


def test_a_row_without_a_box_is_an_absence_up_to_the_next_box(track):
    track("--label", "up", keys="0,4,8,12,12\n7,,,,\n10,48,8,12,12\n20,0,0,0,0")
    assert list(seen("up")) == [*range(7), *range(10, 20)]


def test_guesses_in_an_earlier_track_do_not_become_keyframes(track):
    track("--box", "4,8,12,12")
    track(keys=Path("a.csv").read_text())
    assert list(seen()) == list(range(JUMP))


def test_an_interrupt_in_the_backward_pass_keeps_its_rows(track, monkeypatch):
    def interrupted(self, state, frame, step=Bright.step):
        if state[0] == lower_box(5):
            raise KeyboardInterrupt
        return step(self, state, frame)

    monkeypatch.setattr(Bright, "step", interrupted)
    assert track("--both-ways", keys="8,54,40,10,14").status == 130
    assert seen() == {frame: lower_box(frame) for frame in range(5, 9)}


def test_a_cut_video_keeps_its_rows_and_fails(track):
    path = write_video(Path("cut.mkv"), square_frames(), options={"bf": "0"})
    path.write_bytes(path.read_bytes()[: packet_spans(path)[4][0]])
    outcome = track("--both-ways", keys="2,12,10,12,12", source=path)
    assert (outcome.status, "cut short at frame 4" in outcome.err, list(seen())) == (2, True, [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("keys", "arguments", "words"),
    [
        (CLEAN + "24,1,1,5,5", (), "line 4: there is no frame 24"),
        (CLEAN + "20,500,1,5,5", (), "line 4: box 500,1,5,5 lies wholly outside"),
        (CLEAN + "20,5,5,-3,5", (), "line 4: box 5,5,-3,5 has a negative size"),
        (CLEAN + "20,nan,5,3,5", (), "line 4: box nan,5,3,5 is not made of finite"),
        (CLEAN + "10,1,1,5,5", (), "already has a box in frame 10"),
        (CLEAN + "2.5,1,1,5,5", (), "line 4: the row needs a whole number"),
        ("2.5,1,1,5,5", (), "line 1: '2.5' is not a frame number"),
        ("4,8,12,12", (), "is not frame,x,y,w,h"),
        ("x,y,w,h\n4,8,12,12", (), "a column called frame"),
        ("3,,,,", (), "has no box for '1'"),
        ("frame,x,y,w,h,back_to\n2,4,8,12,12,\n9,4,8,12,12,2", (), "after the box in frame 2"),
        ("5,4,8,12,12", ("--end", 4), "end cannot be before"),
        (CLEAN, ("--start", 4), "--start"),
        (CLEAN, ("--box", "1,1,5,5", "--box", "9,9,5,5"), "needs a label"),
        (CLEAN, ("-o", "keys.csv"), "is the input"),
        (None, (), "keepsight ui"),
    ],
)
def test_a_refusal_comes_before_any_output(track, keys, arguments, words):
    outcome = track(*arguments, keys=keys)
    assert (outcome.status, words in outcome.err, Path("a.csv").exists()) == (2, True, False), outcome.err


@pytest.mark.parametrize("option", ["--box-file", "--keyframes"])
def test_a_track_of_a_smaller_copy_starts_a_run_at_the_right_place(track, option):
    height, width = next(iter(read_frames("clip.mp4"))).image.shape[:2]
    header = "frame,x,y,w,h,frame_width,frame_height"
    Path("small.csv").write_text(f"{header}\n0,2,4,6,6,{width // 2},{height // 2}\n")
    assert track(option, "small.csv").status == 0
    assert seen()[0] == (4, 8, 12, 12)
    Path("turned.csv").write_text(f"{header}\n0,2,4,6,6,{height},{width}\n")
    assert "another aspect ratio" in track(option, "turned.csv").err
