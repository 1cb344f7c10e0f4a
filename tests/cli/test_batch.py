import os
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from keepsight import InputError
from keepsight.batch.jobs import read_jobs
from keepsight.formats.track_csv import read_track
from tests.support.bright import Bright, bright_tracker  # noqa: F401
from tests.support.killing import kill_at_step
from tests.support.videos import packet_spans, square_frames, write_video

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
COMMAND = "batch", "jobs.csv", "-o", "out", "--workers", 1, "--tracker", "bright"
JOBS, HEADER, BOX = Path("jobs.csv"), "video,x,y,w,h\n", "8,10,12,12"


@pytest.fixture(autouse=True)
def videos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        write_video(f"{name}.mp4", square_frames(10))
    JOBS.write_text(HEADER + "".join(f"{name}.mp4,{BOX}\n" for name in "abc"))


@pytest.fixture
def steps(monkeypatch):
    taken, step = [], Bright.step
    monkeypatch.setattr(Bright, "step", lambda *given: taken.append(1) or step(*given))
    return taken


def tracks(folder="out"):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in Path(folder).rglob("*.csv")}


def test_each_video_gets_the_csv_of_the_track_command(cli):
    expected = cli("track", "a.mp4", "--box", BOX, "--tracker", "bright").out
    assert cli(*COMMAND).status == 0
    assert tracks() == dict.fromkeys(["a.csv", "b.csv", "c.csv"], expected)


def test_the_rows_of_one_video_are_its_targets_and_keyframes(cli):
    JOBS.write_text(f"label,video,frame,x,y,w,h\ncar,a.mp4,,{BOX}\n,./a.mp4,8,24,10,12,12\ncar,a.mp4,5,17,9,14,14\n")
    assert cli(*COMMAND).status == 0
    rows = {(row.target, row.frame): row.box for row in read_track("out/a.csv")}
    assert set(rows) == {("1", 8), ("1", 9), *(("car", frame) for frame in range(10))}
    assert rows["car", 5] == (17, 9, 14, 14)


def test_boxes_may_be_fractions_of_the_frame(cli):
    Path("a.mp4").rename("1,5.mp4")
    JOBS.write_text("1,5.mp4;0,125;0,25;0,25;0,25\n")
    assert cli(*COMMAND, "--box-format", "xywh-normalised").status == 0
    assert next(read_track("out/1,5.csv")).box == (8, 12, 16, 12)


def test_bad_videos_are_reported_and_only_they_are_done_again(cli, steps):
    Path("b.mp4").write_text("no video")
    JOBS.write_text(f"{HEADER}gone.mp4,{BOX}\nb.mp4,{BOX}\nc.mp4,900,10,12,12\na.mp4,{BOX}\n")
    outcome = cli(*COMMAND)
    assert (outcome.status, list(tracks())) == (1, ["a.csv"])
    for words in ("gone.mp4: no such file", "b: failed", "line 4: box 900,10,12,12 lies wholly outside", "3 of 4"):
        assert words in outcome.err
    write_video("b.mp4", square_frames(10))
    JOBS.write_text(f"{HEADER}b.mp4,{BOX}\nc.mp4,{BOX}\na.mp4,{BOX}\n")
    steps.clear()
    assert (cli(*COMMAND).status, len(tracks()), len(steps)) == (0, 3, 18)
    assert (cli(*COMMAND).status, len(steps)) == (0, 18)


def test_a_damaged_frame_is_reported_but_a_cut_video_is_never_complete(cli):
    Path("frames").mkdir()
    for number, image in enumerate(square_frames()):
        Path(f"frames/{number}.png").write_bytes(cv2.imencode(".png", image)[1][: 40 if number == 3 else None])
    cut = write_video(Path("cut.mkv"), square_frames(20), options={"bf": "0"})
    cut.write_bytes(cut.read_bytes()[: packet_spans(cut)[10][0]])
    JOBS.write_text(f"frames,{BOX}\ncut.mkv,{BOX}\n")
    assert "2 of 2 videos failed" in cli(*COMMAND).err
    assert "1 of 2 videos failed" in cli(*COMMAND).err
    assert {name: text.count("\n") for name, text in tracks().items()} == {"frames.csv": 7, "cut.partial.csv": 11}


@pytest.mark.parametrize("change", ["box", "video", "setting", "stranger"])
def test_a_track_of_something_else_is_neither_reused_nor_lost(cli, steps, change):
    cli(*COMMAND)
    command = (*COMMAND, "--set", "level=150") if change == "setting" else COMMAND
    if change == "box":
        JOBS.write_text(JOBS.read_text().replace("a.mp4,8", "a.mp4,9"))
    elif change == "video":
        write_video("a.mp4", square_frames(10, 80))
    elif change == "stranger":
        Path("out/.keepsight-batch/a.json").unlink()
    before = tracks()
    steps.clear()
    outcome = cli(*command)
    assert (outcome.status, tracks(), steps) == (1, before, [])
    assert "a.csv: is from another video, box or setting; pass --overwrite" in outcome.err
    assert (cli(*command, "--overwrite").status, len(steps)) == (0, 27 if change == "setting" else 9)


def test_other_frames_of_the_same_names_and_sizes_are_noticed(cli):
    Path("frames").mkdir()
    JOBS.write_text(f"frames,{BOX}\n")
    for status, frames in ((0, square_frames(3)), (1, square_frames(4)[1:])):
        for number, frame in enumerate(frames):
            cv2.imwrite(f"frames/{number}.bmp", frame)
        assert cli(*COMMAND).status == status


def test_a_track_that_the_user_made_after_a_failure_is_kept(cli):
    JOBS.write_text("a.mp4,900,10,12,12")
    assert cli(*COMMAND).status == 1
    Path("out/a.csv").write_text("mine")
    assert "pass --overwrite" in cli(*COMMAND).err


def test_the_table_itself_is_never_replaced(cli):
    Path("a.csv").write_text(text := JOBS.read_text())
    outcome = cli("batch", "a.csv", "-o", ".", "--workers", 1, "--tracker", "bright", "--overwrite")
    assert (outcome.status, Path("a.csv").read_text()) == (1, text)


@posix_only
def test_a_killed_batch_ends_with_every_frame_once(cli, steps):
    kill_at_step(9 + 5, *COMMAND)
    assert sorted(tracks()) == ["a.csv", "b.partial.csv"]
    assert (cli(*COMMAND).status, len(steps)) == (0, 5 + 9)
    assert tracks() == dict.fromkeys(["a.csv", "b.csv", "c.csv"], tracks()["a.csv"])


@posix_only
def test_workers_end_with_a_killed_batch_and_new_ones_finish_it(cli):
    write_video("c.mp4", square_frames(40))
    command = ["batch", "jobs.csv", "-o", "out", "--workers", "2", "--tracker", "opencv-csrt"]
    with subprocess.Popen([sys.executable, "-m", "keepsight", *command], stderr=subprocess.PIPE) as killed:
        next(line for line in killed.stderr if b"wrote" in line)
        killed.send_signal(signal.SIGKILL)
        killed.communicate(timeout=60)  # the pipe stays open for as long as a worker lives
    assert cli(*command).status == 0
    frames = {name: [row.frame for row in read_track(f"out/{name}")] for name in tracks()}
    assert frames == {"a.csv": [*range(10)], "b.csv": [*range(10)], "c.csv": [*range(40)]}


def test_namesakes_get_files_of_their_own_and_paths_start_at_the_table():
    Path("in").mkdir()
    videos = "x/v.mp4", "y/V.mp4", "y/V.mov", "y/w.1.mp4", "../a.mp4"
    Path("in/jobs.csv").write_text("".join(f"{video},{BOX}\n" for video in videos))
    jobs = read_jobs(Path("in/jobs.csv"))
    assert [job.name for job in jobs] == ["x/v.mp4", "y/V.mp4", "y/V.mov", "w.1", "a"]
    assert jobs[-1].video == Path("a.mp4").absolute()


@pytest.mark.parametrize(
    "text",
    [
        "a b c d e f.mp4,1.5,2,3,4,7,the red car",
        '\ufeffJobs\r\n\r\nFile;Label;Start frame;X;Y;W;H\r\n"a b c d e f.mp4";the red car;7;1.5;2;3;4\r\n;;;\r\n',
        "video,x,y,w,h,frame,label\na b c d e f.mp4,1.5,2,3,4,7,the red car\nTotal,1.5,2,3,4,7,\n",
        "video\tx\ty\tw\th\tframe\tlabel\tnotes\na b c d e f.mp4\t1.5\t2\t3\t4\t7.0\tthe red car\tfast, small\n",
    ],
)
def test_a_table_as_people_save_it(text):
    JOBS.write_bytes(text.encode())
    ((box,),) = (job.boxes for job in read_jobs(JOBS))
    assert read_jobs(JOBS)[0].name == "a b c d e f"
    assert (box.frame, box.label, box.region.tolist()) == (7, "the red car", [1.5, 2, 3, 4])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,w,h\n1,2,3,4", "line 2: .* column called video"),
        ("a.mp4,1,2,3,4\nb.mp4,1,2,3", "line 2: .* 4 values"),
        ("a.mp4,1,2,3,4,0:05", "line 1: '0:05' is not a frame number"),
        (f"{HEADER}a.mp4,,,,", "line 2: the row needs a box"),
        ("a.mp4,1,2,3,4\na.partial.mp4,1,2,3,4", "rename one"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused(text, cause):
    JOBS.write_text(text)
    with pytest.raises(InputError, match=cause):
        read_jobs(JOBS)
