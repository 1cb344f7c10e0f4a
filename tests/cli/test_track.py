import csv
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from keepsight import Box
from keepsight.formats.track_csv import read_track
from keepsight.geometry.boxes import iou
from keepsight.geometry.masks import mask_iou
from keepsight.media.images import read_mask
from keepsight.media.synthetic import SyntheticClip
from keepsight.tracks.drawing import target_color
from tests.support.bright import Bright, bright_tracker  # noqa: F401
from tests.support.videos import packet_spans, read_frames, square_frames, write_video

BOX = ("--box", "8,10,12,12")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, links and limits of POSIX")


@pytest.fixture
def track(cli, tmp_path, monkeypatch):
    """Runs `keepsight track` in a folder that holds clip.mp4."""
    monkeypatch.chdir(tmp_path)
    write_video("clip.mp4", square_frames())
    return lambda *arguments, source="clip.mp4": cli("track", source, "--tracker", "bright", *arguments)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def boxes(text):
    return [tuple(float(row[name]) for name in "xywh") for row in table(text)]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(outcome, *words):
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1), outcome
    assert all(word in outcome.err for word in words), outcome.err


def save_frames(folder, images):
    Path(folder).mkdir()
    for number, image in enumerate(images, 8):
        Path(folder, f"{number}.png").write_bytes(cv2.imencode(".png", image[..., ::-1])[1])


def test_rows_go_to_standard_output_and_progress_does_not(track):
    outcome = track("--box", "8.25,10,12,12.5", "--end", 1)
    assert outcome.status == 0
    assert outcome.out == (
        "frame,time,target,x,y,w,h,score,visible,state,frame_width,frame_height\n"
        "0,0.000000,1,8.250,10.000,12.000,12.500,1.0000,1,seen,64,48\n"
        "1,0.040000,1,10.000,10.000,12.000,12.000,0.7500,1,seen,64,48\n"
    )
    assert "2 frames" in outcome.err


@pytest.mark.parametrize("more", [(), ("--refine",)])
def test_start_and_end_may_be_times(track, more):
    outcome = track("--box", "12,10,12,12", "--start", "0:00.09", "--end", "0:00.16", *more)
    assert [row["frame"] for row in table(outcome.out)] == ["2", "3", "4"]


def test_several_labelled_targets_from_a_later_frame(track):
    targets = "--box", "12 10 12 12", "--box", "(-5; 35; 10; 20)", "--label", "=SUM(A1)", "--label", '<"é">'
    assert track(*targets, "--start", 2, "--end", 3, "--output", "out/a b.csv", "--video", "a.mp4").out == ""
    assert [(row.frame, row.target, row.box, row.visible) for row in read_track("out/a b.csv")] == [
        (2, "=SUM(A1)", (12, 10, 12, 12), True),
        (2, '<"é">', (-5, 35, 10, 20), True),
        (3, "=SUM(A1)", (14, 10, 12, 12), True),
        (3, '<"é">', (-5, 35, 10, 20), False),
    ]
    assert ",'=SUM(A1)," in Path("out/a b.csv").read_text(encoding="utf-8")
    assert [frame.time for frame in read_frames("a.mp4")] == [0, 0.04]


def test_each_row_is_in_the_file_before_the_next_frame_is_tracked(track, monkeypatch):
    seen, step = [], Bright.step
    monkeypatch.setattr(Bright, "step", lambda *a: (seen.append(len(list(read_track("a.csv")))), step(*a))[1])
    track(*BOX, "--output", "a.csv")
    assert seen == [1, 2, 3, 4, 5]


def test_corner_form_polygon_and_mask_start_the_same_track(track):
    cv2.imwrite("mask.png", square_frames(1)[0, ..., 0] // 255 * 255)
    expected = boxes(track(*BOX).out)
    assert len(expected) == 6
    assert boxes(track("--box", "8,10,20,22", "--box-format", "xyxy").out) == expected
    assert boxes(track("--box", "14,10,20,16,14,22,8,16").out) == expected
    assert boxes(track("--start-mask", "mask.png").out) == expected


def test_a_box_file_gives_targets(track):
    Path("boxes.csv").write_bytes("\ufefflabel;x;y;w;h\r\nleft;8;10;12;12\r\n\r\n;;;;\r\nright;40;30;9;9\r\n".encode())
    out = track("--box-file", "boxes.csv", "--end", 0).out
    assert [row["target"] for row in table(out)] == ["left", "right"]
    assert boxes(out) == [(8, 10, 12, 12), (40, 30, 9, 9)]


def test_a_spreadsheets_summary_row_is_no_target(track):
    def run(last_row):
        Path("boxes.csv").write_text(f"label,x,y,w,h\nleft,8,10,12,12\nright,40,30,9,9\n{last_row}\n,,,,\n")
        return track("--box-file", "boxes.csv", "--end", 0)

    assert [row["target"] for row in table(run("Total,48,40,21,21").out)] == ["left", "right"]
    assert_refused(run("Average,24,20,10.5,10.5"), "line 4", "'Average'", "summary")
    assert_refused(run("Summe,48,40,21,21"), "line 4", "'Summe'", "summary")


def test_ground_truth_is_not_taken_for_many_targets(track):
    Path("truth.txt").write_text("8,10,12,12\n10,10,12,12\n12,10,12,12\nNaN,NaN,NaN,NaN\n")
    assert_refused(track("--box-file", "truth.txt"), "truth.txt", "--box-rows frames")
    as_frames = "--box-file", "truth.txt", "--box-rows", "frames"
    assert boxes(track(*as_frames, "--start", 2, "--end", 2).out) == [(12, 10, 12, 12)]
    assert_refused(track(*as_frames, "--start", 3), "truth.txt, line 4", "nan", "64x48")
    assert_refused(track(*as_frames, "--start", 4), "no box for frame 4")


def test_an_earlier_track_can_be_taken_up_again(track):
    track(*BOX, "--label", "=a", "--output", "first.csv")
    rows = table(track("--box-file", "first.csv", "--start", 4).out)
    assert [(row["frame"], row["target"], row["x"]) for row in rows] == [("4", "'=a", "16.000"), ("5", "'=a", "18.000")]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--box", "70,10,5,5"), ("70,10,5,5", "64x48")),
        (("--box", "8,10,0,5"), ("8,10,0,5", "64x48")),
        (("--box", "8,10,5,-5"), ("8,10,5,-5", "64x48")),
        (("--box", "nan,10,5,5"), ("nan,10,5,5", "64x48")),
        ((*BOX, "--box", "1,2,3"), ("1,2,3",)),
        ((), ("--box",)),
        (("--box-file", "none.txt"), ("none.txt",)),
        (("--start-mask", "clip.mp4"), ("clip.mp4", "not an image")),
        ((*BOX, "--start", 6), ("before frame 6",)),
        ((*BOX, "--start", 3, "--end", 2), ("start 3, end 2",)),
        ((*BOX, *BOX, "--label", "a"), ("2 targets and 1 labels",)),
        ((*BOX, *BOX, "--label", "a", "--label", "a"), ("label 'a'",)),
        ((*BOX, "--tracker", "nothing"), ("nothing",)),
        ((*BOX, "--set", "device=1"), ("device",)),
        ((*BOX, "--video", "a.gif"), ("a.gif", ".mp4")),
        ((*BOX, "--video", "clip.mp4/a.mp4"), ("not a folder",)),
        ((*BOX, "--output", "."), ("is a folder",)),
    ],
)
def test_a_refusal_is_one_line_and_touches_no_output(track, arguments, words):
    Path("old.csv").write_text("precious")
    before = files()
    assert_refused(track("--output", "old.csv", "--video", "new.mp4", "--overwrite", *arguments), *words)
    assert files() == before


def test_an_output_that_exists_is_replaced_only_on_request(track):
    Path("a.csv").write_text("precious" * 100)
    assert_refused(track(*BOX, "--output", "a.csv"), "a.csv", "--overwrite")
    assert track(*BOX, "--output", "a.csv", "--overwrite").status == 0
    assert len(list(read_track("a.csv"))) == 6
    assert track(*BOX, "--output", os.devnull).status == 0


@posix_only
@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        ("clip.mp4", ("--video", "./clip.mp4")),
        ("clip.mp4", ("--video", "soft.mp4")),
        ("clip.mp4", ("--video", "new/../clip.mp4")),
        ("soft.mp4", ("--output", "hard.mp4")),
        ("clip.mp4", ("--box-file", "box.txt", "--output", "box.txt")),
        ("clip.mp4", ("--weights", "box.txt", "--output", "box.txt")),
        ("clip.mp4", ("--weights", "frames", "--output", "frames/9.png")),
        ("clip.mp4", ("--start-mask", "frames/000001.png", "--masks", "frames")),
        ("frames", ("--output", "frames/9.png")),
        ("frames", ("--masks", "frames")),
    ],
)
def test_an_input_is_never_replaced(track, source, arguments):
    Path("soft.mp4").symlink_to("clip.mp4")
    Path("hard.mp4").hardlink_to("clip.mp4")
    Path("box.txt").write_text("8,10,12,12")
    save_frames("frames", square_frames(2))
    Path("frames/8.png").rename("frames/000001.png")
    before = files()
    assert_refused(track(*BOX, "--overwrite", *arguments, source=source), "is the input")
    assert files() == before


def test_two_outputs_cannot_be_one_file(track):
    assert_refused(track(*BOX, "--output", "a.mp4", "--video", Path("a.mp4").absolute()), "another output")


def test_the_annotated_video_matches_a_turned_source_of_odd_size_and_varying_rate(track):
    times, shown = [0, 40, 50, 300], square_frames(4, 201, 151)
    shown = np.roll(shown, (60, 60), (1, 2))
    stored = np.ascontiguousarray(np.rot90(shown, -1, (1, 2)))
    write_video("phone é.mp4", stored, pix_fmt="yuv444p", times_ms=times, prepare=lambda s: s.set_display_rotation(90))
    outcome = track("--box", "68,70,12,12", "--video", "out.mp4", source="phone é.mp4")
    assert boxes(outcome.out) == [(68 + 2 * n, 70, 12, 12) for n in range(4)]
    assert [1000 * float(row["time"]) for row in table(outcome.out)] == times
    frames = read_frames("out.mp4")
    assert [(1000 * frame.time, frame.image.shape) for frame in frames] == [(time, (152, 202, 3)) for time in times]
    assert frames[3].image[81:83, 80].mean(0) == pytest.approx(target_color(0), abs=60)
    assert frames[3].image[120, 80].tolist() == pytest.approx((20, 40, 70), abs=6)


def test_a_folder_of_one_frame(track):
    save_frames("one", square_frames(1, 33, 31))
    assert len(table(track(*BOX, "--video", "a.mp4", source="one").out)) == 1
    assert [frame.image.shape for frame in read_frames("a.mp4")] == [(32, 34, 3)]


def test_a_size_change_keeps_the_earlier_rows(track):
    save_frames("frames", [*square_frames(3), *square_frames(1, 80)])
    outcome = track(*BOX, "--fps", 10, source="frames")
    assert outcome.status == 2
    assert "at frame 3" in outcome.err
    assert [float(row["time"]) for row in table(outcome.out)] == [0, 0.1, 0.2]


def test_a_cut_video_keeps_its_rows_and_a_playable_annotation(track):
    path = write_video(Path("cut.mkv"), square_frames(), options={"bf": "0"})
    path.write_bytes(path.read_bytes()[: packet_spans(path)[4][0]])
    outcome = track(*BOX, "--video", "a.mp4", source=path)
    assert outcome.status != 0
    assert "cut short at frame 4" in outcome.err
    assert len(table(outcome.out)) == len(read_frames("a.mp4")) == 4


def test_a_run_through_damaged_frames_replaces_the_old_track_and_a_cut_one_does_not(track):
    path = write_video(Path("bad.avi"), square_frames(), codec="mjpeg", pix_fmt="yuvj420p")
    (start, size), data = packet_spans(path)[3], path.read_bytes()
    path.write_bytes(data[: start + 8] + bytes(size - 8) + data[start + size :])
    Path("a.csv").write_text("old")
    assert track(*BOX, "-o", "a.csv", "--overwrite", source=path).status == 2
    assert len(list(read_track("a.csv"))) == 6
    path.write_bytes(data[: start + size // 2])
    assert "is in a.partial.csv; a.csv is unchanged" in track(*BOX, "-o", "a.csv", "--overwrite", source=path).err
    assert (len(list(read_track("a.csv"))), len(list(read_track("a.partial.csv")))) == (6, 3)


def test_masks_and_rotated_boxes(track):
    clip = SyntheticClip(3)
    clip.write("bug.mp4")
    box = "--box", ",".join(map(str, clip.box(0)))
    options = "--tracker", "opencv-csrt", "--masks", "masks"
    assert track(*box, *options, "--rotated", "-o", "a.csv", "--video", "a.mp4", source="bug.mp4").status == 0
    assert mask_iou(read_mask("masks/000002.png"), clip.mask(2)) > 0.5
    last = list(read_track("a.csv"))[2]
    assert iou(Box.around(last.polygon), clip.box(2)) > 0.4
    assert read_frames("a.mp4")[2].image[clip.mask(2)][:, 2].mean() > clip.image(2)[clip.mask(2)][:, 2].mean() + 30

    Path("masks/notes.txt").touch()
    assert_refused(track(*box, *options, source="bug.mp4"), "000000.png", "--overwrite")
    track("--box", "5,5,30,30", *box, *options, "--end", 1, "--overwrite", source="bug.mp4")
    assert sorted(path.name for path in Path("masks").iterdir()) == ["000000.png", "000001.png", "notes.txt"]
    with av.open("masks/000001.png") as container:
        labels, _ = next(container.decode(video=0)).to_ndarray()
    assert mask_iou(labels == 2, clip.mask(1)) > 0.5


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", None)])
def test_an_interrupt_keeps_the_rows_and_the_video_plays(track, monkeypatch, stop):
    step = Bright.step

    def interrupted(self, state, frame):
        if state[0].x == 12:
            signal.raise_signal(stop)
        return step(self, state, frame)

    monkeypatch.setattr(Bright, "step", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        assert track(*BOX, "--output", "a.csv", "--video", "a.mp4").status == 130
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(list(read_track("a.csv"))) == len(read_frames("a.mp4")) == 3


def run_process(*arguments, prelude="", **options):
    code = f"{prelude}\nfrom keepsight.cli.main import main\nmain()"
    command = [sys.executable, "-B", "-c", code, "track", "--tracker", "opencv-kcf", *BOX, *arguments]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=120, **options)


@posix_only
@pytest.mark.parametrize("full", ["a.csv", "a.mp4"])
def test_a_full_disk_is_one_line_and_whole_rows_are_kept(track, full):
    prelude = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({280 if full == 'a.csv' else 600},) * 2)"
    process = run_process("clip.mp4", "-o", "a.csv", *(["--video", full] if full == "a.mp4" else []), prelude=prelude)
    kept = "a.csv" if full == "a.csv" else "a.csv and a.mp4"
    message = f"keepsight: {full}: File too large; what was written so far is in {kept}\n"
    assert (process.returncode, process.stderr) == (1, message)
    assert len(list(read_track("a.csv"))) == (3 if full == "a.csv" else 6)


@posix_only
def test_a_closed_pipe_ends_the_run_quietly(track):
    reader, writer = os.pipe()
    os.close(reader)
    process = run_process("clip.mp4", stdout=writer)
    os.close(writer)
    assert (process.returncode, process.stderr) == (1, "")


def test_a_damaged_image_is_one_line_and_no_torch_is_loaded(track):
    Path("frames").mkdir()
    Path("frames/1.bmp").write_bytes(cv2.imencode(".bmp", square_frames(1)[0])[1][:5000])
    process = run_process("frames", prelude="import sys; sys.modules['torch'] = None")
    assert (process.returncode, process.stderr.count("\n")) == (2, 1), process.stderr
