"""A window that shows a run as it goes."""

import os
import sys
import time
from collections.abc import Generator, Iterable

import cv2

from keepsight.errors import InputError
from keepsight.tracks.following import Step
from keepsight.tracks.recording import annotated

_TITLE = "keepsight (Q stops)"
_STOP_KEYS = ord("q"), ord("Q"), 27  # the last is Escape
_INTERVAL = 1 / 30  # seconds; drawing more often would only slow the tracker
_LONGEST_SIDE = 1280


def check_window() -> None:
    if not cv2.currentUIFramework():
        raise InputError(
            "--show needs an OpenCV with windows: pip uninstall opencv-contrib-python-headless, then "
            "pip install opencv-contrib-python; or watch in your browser, with: keepsight ui VIDEO"
        )
    # Qt would abort the process.
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("--show needs a screen, and DISPLAY is not set")


def previewed(steps: Iterable[Step]) -> Generator[Step, None, None]:
    """The same steps. Q, Escape or closing the window stops the run as Ctrl-C does."""
    shown = None
    try:
        for step in steps:
            yield step
            if shown is None:
                height, width = step.frame.image.shape[:2]
                shrink = max(width / _LONGEST_SIDE, height / _LONGEST_SIDE, 1)
                cv2.namedWindow(_TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_GUI_NORMAL)
                cv2.resizeWindow(_TITLE, max(round(width / shrink), 1), max(round(height / shrink), 1))
            elif time.monotonic() - shown < _INTERVAL:
                continue
            cv2.imshow(_TITLE, cv2.cvtColor(annotated(step).image, cv2.COLOR_RGB2BGR))
            if cv2.waitKey(1) in _STOP_KEYS or _is_closed():
                raise KeyboardInterrupt
            shown = time.monotonic()
    finally:
        cv2.destroyAllWindows()


def _is_closed() -> bool:
    try:
        return cv2.getWindowProperty(_TITLE, cv2.WND_PROP_AUTOSIZE) < 0
    except cv2.error:  # Qt, once its last window has gone
        return True
