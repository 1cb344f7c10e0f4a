import csv
import io
from contextlib import closing
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

from keepsight import create
from keepsight.media.footage import Footage
from keepsight.media.synthetic import SyntheticClip
from keepsight.ui.editor import Editor
from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.editing import draw, track
from tests.support.videos import square_frames, write_video

HEADER = "frame,time,target,x,y,w,h,score,visible\n"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_track(frames=range(10), lost=(), labels=("a",)):
    """10 frames a second. The box's centre starts at (10, 20), and moves 30 px right and 40 down in each second."""
    rows = [
        f"{n},{n / 10},{label},{99 if n in lost else 5 + 3 * n},{10 + 4 * n},10,20,1,{int(n not in lost)}\n"
        for n in frames
        for label in labels
    ]
    Path("track.csv").write_text(HEADER + "".join(rows), encoding="utf-8")


def column(text, name):
    return [float(row[name]) if row[name] else None for row in csv.DictReader(io.StringIO(text))]


def test_the_speed_in_a_clip_of_uneven_rate_is_within_2_percent(cli):
    """Frames come twice as often in the second half, so their numbers are no guide to time."""
    random = np.random.default_rng(0)
    times_ms = np.cumsum([0, *random.integers(40, 70, 24), *random.integers(15, 35, 48)])
    scene = SyntheticClip(1, 480, 240).image(0)
    sprite = cv2.resize(random.integers(0, 256, (6, 6, 3), np.uint8), (48, 48), interpolation=cv2.INTER_NEAREST)
    moves = [np.array([[1, 0, 30 + 0.12 * time], [0, 1, 30 + 0.05 * time]]) for time in times_ms]  # 130 px a second
    images = [
        cv2.warpAffine(sprite, move, (480, 240), scene.copy(), borderMode=cv2.BORDER_TRANSPARENT) for move in moves
    ]
    write_video("clip.mp4", images, times_ms=times_ms.tolist())
    assert cli("track", "clip.mp4", "--box", "30,30,48,48", "-o", "track.csv").status == 0
    table = cli("measure", "track.csv", "--scale", "100px=1m").out
    speeds = np.array(column(table, "speed"))
    assert column(table, "time") == pytest.approx(times_ms / 1000)
    assert [speeds[:24].mean(), speeds[24:].mean()] == pytest.approx([1.3, 1.3], rel=0.02)
    assert np.median(abs(speeds / 1.3 - 1)) < 0.02
    assert column(table, "distance")[-1] == pytest.approx(1.3 * times_ms[-1] / 1000, rel=0.02)


def test_the_table_is_in_the_scales_unit_and_the_smoothing_is_stated(cli):
    write_track(range(3), labels=["=1+1", "b"])
    outcome = cli("measure", "track.csv", "--scale", "5px=1cm")
    assert outcome.out.splitlines()[:4] == [
        "frame,time,target,x,y,speed,distance",
        "0,0.000000,'=1+1,2.0000,4.0000,10.0000,0.0000",
        "0,0.000000,b,2.0000,4.0000,10.0000,0.0000",
        "1,0.100000,'=1+1,2.6000,4.8000,10.0000,1.0000",
    ]
    assert "b: 2 cm in 0.2 s; mean speed 10 cm/s, top 10 cm/s" in outcome.err
    assert "quadratic fit over 0.5 s" in outcome.err
    assert "not smoothed" in cli("measure", "track.csv", "--smooth", 0).err


def test_a_lost_stretch_is_empty_and_its_guesses_count_for_nothing(cli):
    write_track(lost=(3, 4, 6))
    table = cli("measure", "track.csv").out
    assert column(table, "speed") == [50, 50, 50, None, None, None, None, 50, 50, 50]
    assert column(table, "distance") == [0, 5, 10, None, None, 25, None, 35, 40, 45]
    assert column(table, "x")[2:6] == [16, None, None, 25]


def test_dropped_frames_do_not_break_a_stretch_but_untracked_seconds_do(cli):
    write_track([0, 2, 5, 40])
    assert column(cli("measure", "track.csv").out, "speed") == [50, 50, 50, None]


def test_a_target_that_is_never_seen_has_no_figures(cli):
    write_track(lost=range(10))
    outcome = cli("measure", "track.csv")
    assert (outcome.status, column(outcome.out, "distance")) == (0, [None] * 10)


def test_a_frame_rate_overrides_the_times(cli):
    write_track()
    assert set(column(cli("measure", "track.csv", "--fps", 240).out, "speed")) == {1200}


def test_on_the_ground_the_box_is_measured_where_it_stands(cli):
    Path("track.csv").write_text(f"{HEADER}0,0,a,280,320,40,80,1,1\n1,2,a,290,160,20,40,1,1\n")
    road = [f"--ground={point}" for point in ("100,400=0,0m", "500,400=4,0", "350,100=4,30", "250,100=0,30")]
    table = cli("measure", "track.csv", *road).out
    assert [column(table, name) for name in ("x", "y", "speed")] == [[2, 2], [0, 10], [5, 5]]
    assert column(cli("measure", "track.csv", *road, "--point", "centre").out, "y")[0] == pytest.approx(10 / 9, 1e-4)


@pytest.mark.skipif(not find_spec("matplotlib"), reason="needs the report extra")
def test_the_plot_shows_the_frame_and_keeps_labels_as_text(cli):
    write_video("clip.mp4", square_frames(10))
    write_track(labels=["_$\\nonsense$"])
    assert cli("measure", "track.csv", "--plot", "out/plot.png", "--source", "clip.mp4", "-o", "out/m.csv").status == 0
    ground = (abs(cv2.imread("out/plot.png").astype(int) - (70, 40, 20)).max(2) < 8).mean()
    assert 0.2 < ground < 0.5
    assert cli("measure", "track.csv", "--plot", "plot.svg").status == 0
    assert "_$\\nonsense$" in Path("plot.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "track.csv", "--overwrite"], "never replaced"),
        (["--scale", "1px=1m", "--ground", "0,0=0,0m"], "not both"),
        (["--smooth", "nan"], "nan"),
        (["--target", "c"], "no target"),
    ],
)
def test_refusals(cli, arguments, cause):
    write_track()
    outcome = cli("measure", "track.csv", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_times_that_stand_still_are_refused(cli):
    Path("track.csv").write_text(f"{HEADER}0,0,a,1,1,4,4,1,1\n1,0,a,2,2,4,4,1,1\n")
    assert "at frame 1; give the frame rate with --fps" in cli("measure", "track.csv").err


def test_a_scale_allows_for_pixels_that_are_not_square(cli):
    """The square moves 2 pixels a frame, which a player shows as 3, at 25 frames a second."""

    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    def speeds(track, *options):
        return column(cli("measure", track, "--scale", "75px=1m", *options).out, "speed")

    write_video("clip.mp4", square_frames(8), prepare=widen)
    command = "track", "clip.mp4", "--box", "8,10,12,12", "--tracker", "bright", "-o", "track.csv", "--resume"
    assert (cli(*command, "--end", 3).status, cli(*command).status) == (0, 0)
    assert speeds("track.csv") == pytest.approx([1] * 8)
    assert cli("convert", "track.csv", "--to", "csv", "-o", "plain.csv").status == 0
    assert speeds("plain.csv", "--source", "clip.mp4") == pytest.approx([1] * 8)

    with (
        Footage("clip.mp4") as footage,
        closing(Editor(footage, Path("clip.mp4.keepsight"), lambda _: create("bright"))) as editor,
    ):
        draw(editor, None, 0, (8, 10, 12, 12))
        track(editor)
    assert speeds("clip.mp4.keepsight") == pytest.approx([1] * 8)
    Path("clip.mp4").unlink()
    assert "--source" in cli("measure", "clip.mp4.keepsight", "--scale", "75px=1m").err
