from pathlib import Path

import numpy as np
import pytest

import keepsight
from keepsight import Box
from keepsight.formats.track_csv import TrackRow, read_track
from keepsight.tracks import refined
from keepsight.tracks.refining import Refiner
from tests.support.bright import Bright, bright_tracker  # noqa: F401
from tests.support.videos import read_frames, square_frames, write_video


def rows_of(story, astray):
    """A letter a frame: t is on the target, o on another thing, and a dot is lost. g is a good guess while lost."""
    heights = {"t": 0, "g": 1, "o": 100, ".": astray, "-": astray}
    return [
        TrackRow(n, n / 10, "1", Box(n, heights[letter], 10, 10), 0.8, letter in "to", absent=letter == "-")
        for n, letter in enumerate(story)
    ]


def mended(forward, backward, keyframes=(0,)):
    """The story after refining, with b for a straight bridge and G for a bridge of guesses."""
    earlier = rows_of(backward, 300)
    refiner = Refiner(lambda _, frames: (earlier[frame] for frame in frames), keyframes)
    for row in rows_of(forward, 200):
        refiner.rows.append(row)
        refiner.mend()
    assert [row.box.x for row in refiner.rows] == pytest.approx(range(len(forward)))
    letters = {("seen", 0): "t", ("seen", 100): "o", ("bridged", 0): "b", ("bridged", 1): "G"}
    letters |= {("lost", 200): ".", ("absent", 200): "-"}
    return "".join(letters[row.state, round(row.box.y)] for row in refiner.rows)


@pytest.mark.parametrize(
    ("forward", "backward", "expected"),
    [
        ("tttttttttttt", "", "tttttttttttt"),  # nothing is tracked back
        ("tttt.....ttttt", "tttttttttttttt", "tttttttttttttt"),  # found again late
        ("tttt.....ttttt", "tttt..tttttttt", "ttttbbtttttttt"),  # hidden, and found again late
        ("ttttggttttt", "ttttggttttt", "ttttGGttttt"),
        ("ttttooottttt", "tttttttttttt", "tttttttttttt"),  # a detour
        ("ttttttt..ooooo", "oooooooooooooo", "ttttttt..ooooo"),  # what was found is something else
        ("tttttttooooo", "oooooooooooo", "tttttttooooo"),
        ("tttt..ooooo", "......ooooo", "tttt..ooooo"),  # too far to bridge
        ("tttt" + "." * 12 + "ttttt", "tttt" + "." * 12 + "ttttt", "tttt" + "." * 12 + "ttttt"),  # too long
        ("t" + "." * 14 + "ttttt", ".oo" + "." * 10 + "ttttttt", "t" + "." * 14 + "ttttt"),  # they never join
        ("ttt.--..ttttt", "ttttttttttttt", "ttt.--..ttttt"),  # the user's word stands
    ],
)
def test_stories(forward, backward, expected):
    assert mended(forward, backward) == expected


def test_a_keyframe_is_never_replaced():
    assert mended("ttttooottttt", "tttttttttttt", keyframes=(0, 5))[5] == "o"


@pytest.fixture
def track(cli, tmp_path, monkeypatch):
    """The square is hidden in frames 6 and 7. The tracker then needs until frame 11, unless it runs backwards."""
    monkeypatch.chdir(tmp_path)
    frames = square_frames(20)
    frames[6:8] = (20, 40, 70)
    write_video("clip.mp4", frames, options={"crf": "5"})

    def step(_, state, frame):
        columns = np.flatnonzero(frame[16, :, 0] > 160)
        is_late = len(columns) and state[0].x < 20 and 24 <= columns[0] < 30
        if found := len(columns) and not is_late:
            state[0] = Box(float(columns[0]), 10, 12, 12)
        return keepsight.Result(state[0], 0.5, bool(found))

    monkeypatch.setattr(Bright, "step", step)
    return lambda *more: cli("track", "clip.mp4", "--box", "8,10,12,12", "--tracker", "bright", *more)


@pytest.mark.parametrize("reach", [250, 12])
def test_the_command_recovers_frames_and_marks_the_bridge(track, monkeypatch, reach):
    monkeypatch.setattr(refined, "REACH", reach)
    assert track().out.count("lost") == 5
    assert track("--refine", "-o", "track.csv", "--video", "drawn.mp4", "--masks", "masks").status == 0
    rows = list(read_track("track.csv"))
    assert [row.box.x for row in rows] == [8 + 2 * n for n in range(20)]
    assert [(row.frame, row.state, row.visible) for row in rows if row.state != "seen"] == [
        (6, "bridged", False),
        (7, "bridged", False),
    ]
    assert len(list(Path("masks").iterdir())) == 20
    assert [frame.image[40, 60, 2] > 50 for frame in read_frames("drawn.mp4")] == [True] * 20


def test_an_interrupt_keeps_the_frames_that_were_held_back(track, monkeypatch):
    step, steps = Bright.step, iter(range(4))

    def tiring(*given):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return step(*given)

    monkeypatch.setattr(Bright, "step", tiring)
    assert track("--refine", "-o", "track.csv").status == 130
    assert [row.frame for row in read_track("track.csv")] == list(range(5))
