"""The page shows and tracks what the command line does, also from awkward sources."""

import cv2
import numpy as np

import keepsight
from keepsight.ui import views
from keepsight.ui.pictures import Pictures
from tests.media.test_damage import PLAIN, wipe_packet
from tests.media.test_image_sequences import GREY, STRETCHED, write_stack
from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.editing import boxes, draw, entries, track
from tests.support.videos import difference, square_frames, write_video


def test_a_run_goes_on_past_damaged_frames(open_editor, tmp_path):
    wipe_packet(path := write_video(tmp_path / "a.mp4", square_frames(12), options=PLAIN), 6)
    with open_editor(path) as editor:
        draw(editor, None, 0, (8, 10, 12, 12))
        track(editor)
        assert len(entries(editor)) == 12
        corners = {frame: box[:2] for frame, box in boxes(editor).items()}
        assert corners == {frame: (8 + 2 * frame, 10) for frame in range(12) if frame not in (6, 7)}
        assert "frames 6 to 7 are damaged" in views.setup(editor)["damage"]


def test_a_thermal_stack_is_shown_as_it_is_tracked(open_editor, tmp_path):
    path = write_stack(tmp_path / "a.tif", GREY.astype(np.uint16) + 7680)
    assert [result.box.x for result in keepsight.track(path, (8, 10, 12, 12), tracker="bright")] == [*range(8, 32, 2)]
    with open_editor(path) as editor:
        pictures = Pictures(editor.footage)
        shown = cv2.imdecode(np.frombuffer(pictures.jpeg(5), np.uint8), cv2.IMREAD_COLOR_RGB)
        pictures.close()
    assert difference(shown, STRETCHED[5]) < 1


def test_going_on_backwards_takes_ever_fewer_seeks(open_editor, tmp_path, monkeypatch):
    frames = [np.full((48, 64, 3), number, np.uint8) for number in range(200)]
    with open_editor(write_video(tmp_path / "a.mp4", frames)) as editor:
        runs, read = [], type(editor.footage).read
        monkeypatch.setattr(type(editor.footage), "read", lambda *call: runs.append(len(call[1])) or read(*call))
        pictures = Pictures(editor.footage)
        shown = [cv2.imdecode(np.frombuffer(pictures.jpeg(number), np.uint8), 0) for number in range(199, -1, -1)]
        pictures.close()
    assert runs == [1, 8, 9, 18, 36, 48, 48, 32]
    assert np.abs(np.mean(shown, (1, 2)) - np.arange(199, -1, -1)).max() < 3
