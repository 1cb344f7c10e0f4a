from pathlib import Path

import cv2
import numpy as np
import pytest

from keepsight.formats.track_csv import COLUMNS, LAST_COLUMNS, read_track
from keepsight.media.images import write_labels
from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.videos import packet_spans, read_frames, write_video

LENGTH, JUMP = 10, 4
HEADER = ",".join(COLUMNS + LAST_COLUMNS)


def place(frame):
    """The target's top left corner. It jumps."""
    return (20 + 4 * frame, 20) if frame < JUMP else (120 + 4 * frame, 70)


def scene(scale=1):
    """A chequered target, and in the bottom left corner a chequered sign that is none."""
    frames = np.full((LENGTH, 120, 200, 3), 60, np.uint8)
    board = 255 * ((np.indices((24, 24)) // 2).sum(0) % 2)[..., None]
    for number, frame in enumerate(frames):
        x, y = place(number)
        frame[y : y + 24, x : x + 24] = frame[96:, :24] = board
    return frames.repeat(scale, 1).repeat(scale, 2)


def sharp(path, where=place, scale=1):
    """The frames in which the chequers can be made out."""

    def contrast(frame):
        x, y = where(frame.index)
        return np.abs(np.diff(frame.image[::scale, ::scale][y : y + 24, x : x + 24].astype(int), axis=1)).max()

    return [frame.index for frame in read_frames(path) if contrast(frame) > 30]


def blurred_whole(path, scale=1):
    return sorted(set(range(LENGTH)) - set(sharp(path, lambda _: (0, 96), scale)))


def row(frame, state="seen", label="face", size="200,120", rate=25):
    x, y = place(frame) if state == "seen" else place(0)
    return f"{frame},{frame / rate},{label},{x},{y},24,24,0.5,{int(state in ('seen', 'bridged'))},{state},{size}"


@pytest.fixture
def blur(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("clip.mp4", scene(), options={"crf": "5"})

    def run(rows, *options, source="clip.mp4", header=HEADER):
        if rows:
            Path("a.csv").write_text("\n".join([header, *rows]))
        return cli("render", source, "a.csv", "--blur", "-o", "out.mp4", "--overwrite", *options)

    return run


def test_a_target_that_the_tracker_loses_is_never_shown(cli, blur):
    assert sharp("clip.mp4") == list(range(LENGTH))
    cli("track", "clip.mp4", "--tracker", "bright", "--box", "20,20,24,24", "-o", "a.csv")
    outcome = blur(None)
    assert (outcome.status, sharp("out.mp4"), blurred_whole("out.mp4")) == (0, [], list(range(JUMP, LENGTH)))
    assert "'1' is lost there: frames 4-9" in outcome.err
    assert "--absent 4-9" in outcome.err


def test_only_a_users_word_spares_a_frame_in_which_the_target_is_not_seen(blur):
    states = ["seen", "lost", "seen", "absent", "absent", "bridged", "seen", "lost", "lost", "seen"]
    rows = [row(frame, state) for frame, state in enumerate(states)]
    outcome = blur(rows)
    assert (blurred_whole("out.mp4"), sharp("out.mp4")) == ([1, 5, 7, 8], [3, 4])
    assert "lost there: frames 1, 7-8\n" in outcome.err
    assert "bridged there: frames 5\n" in outcome.err
    blur(rows, "--absent", "6-7,1")
    assert blurred_whole("out.mp4") == [5, 8]
    assert 6 not in sharp("out.mp4")


def test_an_absence_in_the_keyframes_reaches_the_render(cli, blur):
    Path("keys.csv").write_text("frame,x,y,w,h,absent_until\n0,20,20,24,24,\n5,,,,,7\n")
    cli("track", "clip.mp4", "--tracker", "bright", "--keyframes", "keys.csv", "-o", "a.csv")
    assert [each.state for each in read_track("a.csv")][3:] == ["seen", "lost", *["absent"] * 3, "lost", "lost"]
    blur(None)
    assert blurred_whole("out.mp4") == [4, 8, 9]


def test_one_lost_target_among_several_hides_the_frame(blur):
    rows = [row(frame) for frame in range(LENGTH)]
    rows += [row(frame, "lost" if frame == 2 else "absent", "other") for frame in range(LENGTH)]
    blur(rows)
    assert (blurred_whole("out.mp4"), sharp("out.mp4")) == ([2], [])


@pytest.mark.parametrize("box", ["300,20,24,24", "28,20,0,0"])
def test_a_box_that_covers_nothing_counts_as_lost(blur, box):
    blur([row(frame).replace("28,20,24,24", box) for frame in range(LENGTH)])
    assert (blurred_whole("out.mp4"), sharp("out.mp4")) == ([2], [])


def test_a_track_that_lags_a_frame_behind_still_covers_the_target(blur):
    boxes = [place(max(frame - 1, 0)) for frame in range(LENGTH)]
    blur([f"{frame},{frame / 25},1,{x},{y},24,24,1,1,seen,200,120" for frame, (x, y) in enumerate(boxes)])
    assert (blurred_whole("out.mp4"), sharp("out.mp4")) == ([], [])


def test_a_track_that_was_interrupted_is_refused_until_the_rest_is_accounted_for(blur):
    rows = [row(frame) for frame in range(6)]
    outcome = blur(rows)
    assert (outcome.status, "--absent 6-9" in outcome.err, Path("out.mp4").exists()) == (2, True, False)
    assert blur(rows, "--absent", "6-9").status == 0
    assert "left sharp, since 'face' is untracked there: frames 6-9" in blur(rows, "--allow-gaps").err


def test_a_track_of_the_first_release_fails_closed_too(blur):
    rows = [row(frame, "lost" if frame == 5 else "seen").rsplit(",", 3)[0] for frame in range(LENGTH)]
    outcome = blur(rows, header=",".join(COLUMNS))
    assert (blurred_whole("out.mp4"), sharp("out.mp4")) == ([5], [])
    assert "does not record its frames' size" in outcome.err


def test_a_track_and_its_masks_are_scaled_to_a_larger_copy(cli, blur):
    write_video("large.mp4", scene(2), options={"crf": "5"})
    assert sharp("large.mp4", scale=2) == list(range(LENGTH))
    Path("masks").mkdir()
    for frame in range(LENGTH):
        labels = np.zeros((120, 200), np.uint8)
        cv2.rectangle(labels, (*place(frame), 24, 24), 1, cv2.FILLED)
        write_labels(f"masks/{frame:06d}.png", labels, np.array([(0, 0, 0), (255, 255, 255)]))
    assert blur([row(frame) for frame in range(LENGTH)], "--masks", "masks", source="large.mp4").status == 0
    assert (blurred_whole("out.mp4", 2), sharp("out.mp4", scale=2)) == ([], [])
    cli("convert", "a.csv", "--source", "large.mp4", "--to", "csv", "-o", "b.csv")
    first = next(read_track("b.csv"))
    assert (first.box, first.frame_size) == ((40, 40, 48, 48), (400, 240))
    cli("convert", "a.csv", "--source", "large.mp4", "--masks", "masks", "--to", "coco", "-o", "b.json")
    assert f'"area": {48 * 48},' in Path("b.json").read_text()


@pytest.mark.parametrize(("size", "status"), [("120,200", 2), ("200,112", 2), ("160,120", 2), ("106,64", 0)])
def test_another_aspect_ratio_is_refused_but_rounding_is_not(blur, size, status):
    outcome = blur([row(frame, size=size) for frame in range(LENGTH)])
    assert (outcome.status, "another aspect ratio" in outcome.err) == (status, status == 2)


def test_a_track_from_a_copy_with_fewer_frames_a_second_is_refused(blur):
    outcome = blur([row(frame, rate=12.5) for frame in range(5)], "--end", 4)
    assert (outcome.status, "frame 2 at 0.16 s" in outcome.err) == (2, True)
    assert blur([row(frame, rate=200) for frame in range(LENGTH)]).status == 0


def test_a_damaged_frame_shows_nothing_and_the_render_is_complete(blur):
    path = write_video(Path("bad.avi"), scene(), codec="mjpeg", pix_fmt="yuvj420p")
    start, size = packet_spans(path)[6]
    data = bytearray(path.read_bytes())
    data[start + 8 : start + size] = bytes(size - 8)
    path.write_bytes(data)
    Path("out.mp4").write_text("old")
    outcome = blur([row(frame) for frame in range(LENGTH)], source=path)
    assert (outcome.status, "frame 6 is damaged" in outcome.err) == (2, True), outcome.err
    assert (len(read_frames("out.mp4")), blurred_whole("out.mp4"), sharp("out.mp4")) == (LENGTH, [6], [])
