"""Text that users bring, through the commands."""

import json
import tracemalloc

import pytest

from keepsight.formats.box_text import MAX_TEXT_BYTES
from keepsight.formats.keyframe_text import read_keyframes
from keepsight.formats.track_csv import read_track
from tests.support.videos import read_frames, square_frames, write_video

TRACKER = "--tracker", "opencv-csrt"
HEADER = "frame,time,target,x,y,w,h,score,visible\n"


@pytest.fixture(autouse=True)
def _clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.mp4", square_frames(2))


def first_box(outcome):
    assert outcome.status == 0, outcome.err
    return [float(cell) for cell in outcome.out.splitlines()[1].split(",")[3:7]]


@pytest.mark.parametrize(
    ("box_format", "numbers"),
    [
        ("cxcywh", "16,18,16,12"),
        ("xywh-normalised", "0.125,0.25,0.25,0.25"),
        ("xyxy-normalised", "0.125,0.25,0.375,0.5"),
        ("cxcywh-normalised", "0.25,0.375,0.25,0.25"),
    ],
)
def test_boxes_by_their_centres_and_in_fractions_of_the_frame(cli, tmp_path, box_format, numbers):
    (tmp_path / "box.txt").write_text(numbers)
    (tmp_path / "keys.txt").write_text(f"0,{numbers}")
    for given in (["--box", numbers], ["--box-file", "box.txt"], ["--keyframes", "keys.txt"]):
        assert first_box(cli("track", "a.mp4", *given, "--box-format", box_format, *TRACKER)) == [8, 12, 16, 12]


def test_fractions_and_pixels_are_not_taken_for_each_other(cli):
    for box in (["0.125,0.33,0.125,0.167"], ["8,10,12,12", "--box-format", "xywh-normalised"]):
        status, out, err = cli("track", "a.mp4", "--box", *box, *TRACKER)
        assert (status, out) == (2, "")
        assert "--box-format" in err


def test_keyframes_and_tracks_with_decimal_commas(tmp_path):
    (tmp_path / "keys.csv").write_text("sep=;\n3;40,5;80,5;39,5;39,5\n")
    ((frame, _, region, *_),) = read_keyframes("keys.csv")
    assert (frame, region.tolist()) == (3, [40.5, 80.5, 39.5, 39.5])
    (tmp_path / "track.csv").write_text(f"sep=;\n{HEADER.replace(',', ';')}3;0,12;1,5;1,125;1.080,5;39,5;39;0,9;1\n")
    (row,) = read_track("track.csv")
    assert (row.time, row.target, row.box, row.score) == (0.12, "1,5", (1.125, 1080.5, 39.5, 39), 0.9)


@pytest.mark.parametrize(
    ("command", "start", "piece", "count"),
    [
        ("track", "", "1", 2 * MAX_TEXT_BYTES),
        ("track", "", "1,", 10**6),
        ("track", "", "1,2,3,4\n", 2 * 10**6),
        ("convert", HEADER, "1", 10**7),
        ("convert", HEADER, "2000000000,0,1,1,1,5,5,1,1\n", 1),
    ],
    ids=["a long file", "a long line", "many boxes", "a long row", "a far frame"],
)
def test_a_file_past_a_limit_is_refused_before_it_is_parsed(cli, tmp_path, command, start, piece, count):
    (tmp_path / "big.csv").write_text(start + piece * count)
    arguments = ["a.mp4", "--box-file", "big.csv"] if command == "track" else ["big.csv", "--to", "otb", "-o", "o.txt"]
    tracemalloc.start()
    status, _, err = cli(command, *arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (tmp_path / "big.csv").unlink()
    assert status == 2
    assert "limit" in err
    assert peak < 3.2 * MAX_TEXT_BYTES


def test_a_manifest_nested_without_end_is_refused(cli, tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/export.json").write_text("[" * 100_000 + "]" * 100_000)
    status, _, err = cli("track", "a.mp4", "--box", "8,10,12,12", "--weights", "deep")
    assert status == 2
    assert "export.json is not the manifest" in err


def write_boxes(folder, *names, x=40):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / f"{name}.txt").write_text(f"{x},80,40,40\n" * 5)


def test_results_match_under_another_spelling_but_only_once(cli, tmp_path):
    write_boxes(tmp_path / "truth", "Runner-1", "BlurCat", "car1_1", "car11")
    write_boxes(tmp_path / "results", "runner_1", "blurCat", "Car1.1", "car11")
    assert cli("score", "results", "--truth", "truth", "--protocol", "otb").status == 0
    write_boxes(tmp_path / "twice", "runner_1", "Runner-1", "blurCat", "Car1.1", "car11")
    status, _, err = cli("score", "twice", "--truth", "truth", "--protocol", "otb")
    assert status == 2
    assert "are both results for the sequence Runner-1" in err


def test_sequences_that_are_spelt_alike_keep_their_own_results(cli, tmp_path):
    for folder in ("truth", "results"):
        write_boxes(tmp_path / folder, "car-1")
        write_boxes(tmp_path / folder, "car_1", x=400)
    same = [cli("score", each, "--truth", "truth", "--protocol", "otb", "--json").out for each in ("results", "truth")]
    assert json.loads(same[0].replace('"results"', '"truth"')) == json.loads(same[1].replace('"results"', '"truth"'))
    (tmp_path / "results/car_1.txt").unlink()
    assert "no results for the sequence car_1" in cli("score", "results", "--truth", "truth", "--protocol", "otb").err


def test_render_takes_times(cli, tmp_path):
    write_video(tmp_path / "b.mp4", square_frames(), times_ms=[0, 40, 50, 300, 340, 1500])
    (tmp_path / "track.csv").write_text(HEADER + "".join(f"{n},0,1,8,10,12,12,1,1\n" for n in range(6)))
    assert cli("render", "b.mp4", "track.csv", "--start", "0:00.06", "--end", "1.4s", "-o", "c.mp4").status == 0
    assert [frame.time for frame in read_frames("c.mp4")] == pytest.approx([0, 0.25, 0.29])


@pytest.mark.parametrize("form", ["csv", "mot", "blender", "after-effects"])
def test_a_track_from_a_camera_that_ran_for_years_opens(cli, tmp_path, form):
    rows = "".join(f"{frame},{frame / 25},1,1,1,5,5,1,1,seen,64,48\n" for frame in (2 * 10**9, 2 * 10**9 + 1))
    (tmp_path / "far.csv").write_text(HEADER.replace("\n", ",state,frame_width,frame_height\n") + rows)
    assert cli("convert", "far.csv", "--to", form, "-o", "out.txt").status == 0
    assert "2000000001" in (tmp_path / "out.txt").read_text()
    assert cli("measure", "far.csv").out.splitlines()[-1].startswith("2000000001,")
