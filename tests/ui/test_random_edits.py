"""Whatever the user does, and whenever, the finished work is what the command line makes of its keyframes."""

import csv
import random
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest

from keepsight import InputError, Tracker
from keepsight.segmentation.outliner import Outliner
from keepsight.ui import views
from tests.support.bright import Bright, BrightConfig, bright_tracker  # noqa: F401
from tests.support.editing import entries, labels
from tests.support.scenes import LENGTH, lower_box, upper_box
from tests.support.segmenters import BrightSegmenter

ACTIONS = ["draw"] * 6 + ["forwards", "backwards", "undo"] * 2
ACTIONS += ["new", "keep", "unkey", "remove", "absent", "rename", "redo", "stop", "continue", "check", "restart"]
ACTIONS += ["masks"]


@pytest.fixture(autouse=True)
def tracker_with_a_memory(monkeypatch, brake):
    """Its scores tell where it began and how far it has come, so a box from any other run differs."""
    step = Bright.step

    def remembering(method, state, frame):
        state.append(state[0])
        return replace(step(method, state, frame), score=(7 * state[1].x + state[1].y + len(state)) / 1000)

    monkeypatch.setattr(Bright, "step", remembering)


def trackers(masks):
    return Tracker(Bright(BrightConfig()), outliner=Outliner(BrightSegmenter()) if masks else None)


def act(editor, name, chance):
    frame, target = chance.randrange(LENGTH), chance.choice([*labels(editor)] or [None])
    x, y, w, h = chance.choice([lower_box, upper_box])(frame)
    keyframes = [entry.origin for entry in entries(editor, target)] or [0]
    box = x + chance.random(), y, w, h
    {
        "draw": lambda: editor.draw(target, chance.choice([frame, frame, chance.choice(keyframes)]), box),
        "new": lambda: editor.draw(None, frame, box),
        "keep": lambda: editor.keep(target, frame),
        "unkey": lambda: len(set(keyframes)) > 1 and editor.remove_keyframe(target, chance.choice(keyframes)),
        "remove": lambda: len(labels(editor)) > 1 and editor.remove(target),
        "absent": lambda: target and editor.mark(target, frame, min(frame + 3, LENGTH - 1), chance.random() < 0.7),
        "rename": lambda: target and editor.rename(target, chance.choice("abc")),
        "forwards": lambda: editor.track(frame, target, False),
        "backwards": lambda: editor.track(chance.choice([frame, *keyframes]), target, True),
        "undo": lambda: editor.travel(-1),
        "redo": lambda: editor.travel(1),
        "masks": lambda: editor.set_masks(not views.state(editor)["masks"]),
        "stop": editor.stop,
        "continue": editor.go_on,
        "check": lambda: editor.go_on(checks=True),
    }[name]()


def tracked(editor):
    return {(target, entry.row.frame) for target in labels(editor) for entry in entries(editor, target)}


def unfinished(editor):
    stretches = ((target["id"], *ends) for target in views.state(editor)["targets"] for ends in target["unfinished"])
    return {(target, frame) for target, first, last in stretches for frame in range(first, last + 1)}


def everything(editor):
    return [
        (*entry[:3], replace(entry.row, polygon=None, mask=entry.row.mask and entry.row.mask[:4]))
        for target in labels(editor)
        for entry in entries(editor, target)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_no_box_is_lost_and_the_command_line_repeats_the_work(seed, open_editor, brake, cli, scene, tmp_path):
    chance, owed = random.Random(seed), set()
    with ExitStack() as stack:
        editor = stack.enter_context(open_editor(trackers=trackers))
        for name in ["new", "forwards", *chance.choices(ACTIONS, k=40), "new"]:
            brake.allow(0)
            owed |= tracked(editor)
            if name == "restart":
                stack.close()
                editor = stack.enter_context(open_editor(trackers=trackers))
            else:
                with suppress(InputError):
                    act(editor, name, chance)
            brake.allow(chance.choice([0, 2, 5, 12, 99]))
            if name in ("unkey", "remove", "undo", "redo"):
                owed = set()
            assert owed <= tracked(editor) | unfinished(editor), name

        editor.go_on()
        brake.allow()
        assert (unfinished(editor), owed - tracked(editor)) == (set(), set())
        with suppress(InputError):
            editor.track(0, None, False)
        brake.allow()

        if views.state(editor)["masks"]:
            assert all(absent or row.mask for _, _, absent, row in everything(editor))

        history = []
        while views.state(editor)["canUndo"]:
            history.append(everything(editor))
            editor.travel(-1)
        assert everything(editor) == []
        for expected in reversed(history):
            editor.travel(1)
            assert everything(editor) == expected

    for name in ("keyframes", "csv"):
        assert cli("convert", tmp_path / "work.keepsight", "--to", name, "-o", tmp_path / name).status == 0
    repeated = cli("track", scene, "--tracker", "bright", "--keyframes", tmp_path / "keyframes")
    expected = list(csv.DictReader(repeated.out.splitlines()))  # without the corners, which only masks give
    saved = csv.DictReader((tmp_path / "csv").read_text().splitlines())
    assert [{column: row[column] for column in expected[0]} for row in saved] == expected
