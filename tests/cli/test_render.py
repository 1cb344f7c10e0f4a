from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest

from keepsight.formats.track_csv import COLUMNS
from keepsight.media.footage import Footage
from keepsight.media.sources import open_source
from keepsight.tracks.drawing import target_color
from keepsight.tracks.rendering import Style, render_video
from keepsight.tracks.saved import open_track
from tests.support.videos import difference, read_frames, write_video

TIMES = [0, 40, 50, 300, 340, 380]


def board(frame):
    """Where the chequered target is."""
    return np.s_[60:92, 20 + 16 * frame : 52 + 16 * frame]


@pytest.fixture
def render(cli, tmp_path, monkeypatch):
    """Renders a track that begins in frame 1 and has only a guess in frame 3."""
    monkeypatch.chdir(tmp_path)
    frames = np.full((len(TIMES), 120, 200, 3), 60, np.uint8)
    for number, frame in enumerate(frames):
        frame[board(number)] = 255 * ((np.indices((32, 32)) // 2).sum(0) % 2)[..., None]
    write_video("clip.mp4", frames, times_ms=TIMES, options={"crf": "5"})
    rows = [f"{n},0,face,{20 + 16 * n},60,32,32,0.9,{int(n != 3)}" for n in range(1, 6)]
    Path("a.csv").write_text("\n".join([",".join(COLUMNS), *rows]))
    return lambda *options: cli("render", "clip.mp4", "a.csv", "-o", "out.mp4", *options)


def test_the_track_is_drawn_on_a_video_of_the_same_size_and_timing(render):
    assert render().status == 0
    frames = read_frames("out.mp4")
    assert [(1000 * frame.time, frame.image.shape) for frame in frames] == [(time, (120, 200, 3)) for time in TIMES]
    assert frames[5].image[91:93, 104:128].mean((0, 1)) == pytest.approx(target_color(0), abs=60)
    assert difference(frames[0].image, read_frames("clip.mp4")[0].image) < 2


def test_blurring_covers_guesses_too_and_refuses_frames_without_a_box(render):
    outcome = render("--blur")
    assert (outcome.status, "from frame 0" in outcome.err, Path("out.mp4").exists()) == (2, True, False)
    assert render("--blur", "--start", 1).status == 0
    assert render("--blur", "--allow-gaps", "--overwrite").status == 0
    detail = [
        np.abs(np.diff(frame.image[board(frame.index)].astype(int), axis=1)).mean() for frame in read_frames("out.mp4")
    ]
    assert detail[0] > 100 > 5 > max(detail[1:])


@pytest.mark.parametrize(("options", "shape"), [(("--crop",), (48, 48)), (("--crop-size", "60x100"), (100, 60))])
def test_a_crop_keeps_the_whole_target_in_view(render, options, shape):
    assert render(*options, "--start", 1).status == 0
    frames = read_frames("out.mp4")
    assert [frame.image.shape[:2] for frame in frames] == [shape] * 5
    assert [(frame.image[..., 1] > 160).sum() for frame in frames] == [32 * 32 / 2] * 5


def board_in(image):
    """The left, top, width and height of what is brighter than the ground."""
    return cv2.boundingRect((image[..., 1] > 128).astype(np.uint8))


@pytest.mark.parametrize(
    ("options", "shape", "side"),
    [
        (("--crop", "--aspect", "9:16"), (120, 68), 32),
        (("--aspect", "9:16", "--size", "136x240"), (240, 136), 64),
        (("--crop", "--size", "192x96"), (96, 192), 64),
        (("--crop-size", "60x100", "--size", "200x200"), (200, 200), 64),
    ],
)
def test_a_crop_of_any_shape_and_size_shows_the_target_undistorted(render, options, shape, side):
    assert render(*options, "--start", 1).status == 0
    for frame in read_frames("out.mp4"):
        assert frame.image.shape[:2] == shape
        assert board_in(frame.image)[2:] == pytest.approx((side, side), abs=2)


def test_a_size_of_another_shape_has_bars_and_the_track_is_drawn_in_its_place(render):
    assert render("--size", "400x400").status == 0
    first, *_, last = (frame.image for frame in read_frames("out.mp4"))
    assert board_in(first) == pytest.approx((40, 200, 64, 64), abs=1)
    assert max(first[:78].max(), first[322:].max()) < 8
    assert last[263:265, 208:256].mean((0, 1)) == pytest.approx(target_color(0), abs=60)


def test_an_aspect_is_as_a_player_shows_it(render):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    write_video("clip.mp4", [frame.image for frame in read_frames("clip.mp4")], prepare=widen)
    render("--aspect", "1:1")
    assert read_frames("out.mp4")[0].image.shape == (120, 80, 3)
    render("--aspect", "1:1", "--size", "120x120", "--start", 1, "--overwrite")
    with open_source("out.mp4") as frames:
        assert board_in(next(iter(frames)).image)[2:] == pytest.approx((48, 32), abs=2)
        assert frames.playback.pixel_aspect == 1


@pytest.mark.usefixtures("render")
def test_a_render_reports_its_progress_and_can_be_cancelled():
    reports = []

    def progress(done, total):
        reports.append((done, total))
        if done == 3:
            raise InterruptedError

    Path("out.mp4").write_text("old")
    with Footage("clip.mp4") as footage, open_track(Path("a.csv"), footage) as track, pytest.raises(InterruptedError):
        render_video(footage, track, Path("out.mp4"), Style(draw=True), range(1, 6), progress)
    assert reports == [(1, 5), (2, 5), (3, 5)]
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "clip.mp4", "out.mp4"]
    assert Path("out.mp4").read_text() == "old"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--crop-size", "300x50"), "does not fit"),
        (("--crop-size", "big"), "like 640x480"),
        (("--aspect", "9:0"), "like 9:16"),
        (("--aspect", "9:16", "--crop-size", "20x20"), "use --size"),
        (("--size", "99999x10"), "the limit is"),
        (("--blur", "--absent", "5-2"), "like 120-180"),
        (("--absent", "2"), "goes with --blur"),
        (("--start", 3, "--end", 2), "before the start"),
        (("-o", "clip.mp4", "--overwrite"), "is the input"),
        (("--start", 9), "before frame 9"),
    ],
)
def test_a_refusal_writes_nothing(render, options, words):
    outcome = render(*options)
    assert (outcome.status, words in outcome.err, Path("out.mp4").exists()) == (2, True, False), outcome.err
