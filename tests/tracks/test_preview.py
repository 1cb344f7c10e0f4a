"""`track --show`, with a stand-in for OpenCV's windows, which the base install lacks."""

from unittest import mock

import cv2
import pytest

from keepsight.tracks import preview
from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.videos import square_frames, write_video


@pytest.fixture
def show(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", "unused")
    clip = write_video(tmp_path / "clip.mp4", square_frames())
    return lambda: cli("track", clip, "--box", "8,10,12,12", "--tracker", "bright", "--show")


@pytest.fixture
def window(monkeypatch):
    window = mock.Mock(**{"waitKey.return_value": -1, "getWindowProperty.return_value": 0.0})
    names = "currentUIFramework", "namedWindow", "resizeWindow", "imshow", "waitKey", "getWindowProperty"
    for name in (*names, "destroyAllWindows"):
        monkeypatch.setattr(cv2, name, getattr(window, name))
    monkeypatch.setattr(preview, "_INTERVAL", 0)
    return window


def test_without_windows_it_says_what_to_install(show, monkeypatch):
    monkeypatch.setattr(cv2, "currentUIFramework", str)
    outcome = show()
    assert (outcome.status, outcome.out) == (2, "")
    assert "pip install opencv-contrib-python;" in outcome.err


def test_frames_are_shown_in_bgr(show, window):
    assert (show().status, window.imshow.call_count, window.destroyAllWindows.call_count) == (0, 6, 1)
    assert window.imshow.call_args[0][1][-1, -1].tolist() == pytest.approx([70, 40, 20], abs=5)


@pytest.mark.parametrize(("call", "answers"), [("waitKey", [-1, ord("q")]), ("getWindowProperty", [0.0, -1.0])])
def test_q_or_closing_the_window_stops_the_run_and_keeps_its_rows(show, window, call, answers):
    getattr(window, call).side_effect = answers
    outcome = show()
    assert (outcome.status, outcome.out.count("\n")) == (130, 3)
