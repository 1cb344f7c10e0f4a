"""Driving the page's editor, with a tracker that can be held back at an exact step."""

import math
import time

from tests.support.bright import Bright


class Brake:
    """The tracker "bright" makes `steps` more steps, and then waits until it is released or its run is stopped."""

    def __init__(self, monkeypatch):
        self.editor, self.steps, self.taken, self._waiting = None, math.inf, 0, None
        step = Bright.step

        def braked(method, state, frame):
            while self.steps <= 0 and not ((run := self.editor.run) and run._stopped.is_set()):
                self._waiting = run
                time.sleep(0.001)
            self._waiting = None
            self.steps, self.taken = self.steps - 1, self.taken + 1
            return step(method, state, frame)

        monkeypatch.setattr(Bright, "step", braked)

    def allow(self, steps=math.inf):
        """Returns once the run has made them, or has ended."""
        self.steps = steps
        while (run := self.editor.run) and run.active and not (self.steps <= 0 and self._waiting is run):
            time.sleep(0.001)
        assert not (run and run.problem), run.problem


def settle(editor):
    if editor.run:
        editor.run.wait()
        assert editor.run.problem is None


def draw(editor, target, frame, box):
    target = editor.draw(target, frame, box)
    settle(editor)
    return target


def track(editor, frame=0, target=None, backwards=False):
    editor.track(frame, target, backwards)
    settle(editor)


def entries(editor, target=1):
    with editor.storage.reading() as work:
        return list(work.entries([target])) if target in work.labels() else []


def boxes(editor, target=1):
    return {entry.row.frame: tuple(entry.row.box) for entry in entries(editor, target) if entry.row.visible}


def origins(editor, target=1):
    return [entry.origin for entry in entries(editor, target)]


def labels(editor):
    with editor.storage.reading() as work:
        return work.labels()
