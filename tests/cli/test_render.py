from pathlib import Path

import numpy as np
import pytest

from keepsight.formats.track_csv import COLUMNS
from keepsight.tracks.drawing import target_color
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


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--crop-size", "300x50"), "does not fit"),
        (("--crop-size", "big"), "like 640x480"),
        (("-o", "clip.mp4", "--overwrite"), "is the input"),
        (("--start", 9), "before frame 9"),
    ],
)
def test_a_refusal_writes_nothing(render, options, words):
    outcome = render(*options)
    assert (outcome.status, words in outcome.err, Path("out.mp4").exists()) == (2, True, False), outcome.err
