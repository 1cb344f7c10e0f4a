"""The page in headless Chromium: no work is lost, errors are found, boxes are edited and the track is handed on."""

import csv
import io
import os
import socket
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import av
import numpy as np
import pytest

from keepsight.ui import exports
from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.editing import boxes, draw, entries, labels, origins, track
from tests.support.scenes import HEIGHT, JUMP, LENGTH, WIDTH, lower_box, upper_box, write_leap
from tests.support.videos import read_frames

LABEL = '=<img src=x> & "é"'
WITH_BRIGHT = """
from keepsight.cli.main import main
from keepsight.methods.registry import TRACKERS, Entry
from tests.support.bright import BrightConfig
TRACKERS["bright"] = Entry("bright", "", BrightConfig(), "tests.support.bright:Bright")
main()
"""


@contextmanager
def serving(video, work, *options):
    """The real command. Gives the address; the server is then killed, as in a crash."""
    command = [sys.executable, "-c", WITH_BRIGHT, "ui", video, "--work", work, "--tracker", "bright", "--no-browser"]
    root, env = Path(__file__).parents[2], os.environ | {"TMPDIR": str(work.parent)}
    with subprocess.Popen([*command, *options], cwd=root, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@pytest.fixture
def page(editor, visit):
    """With one target, drawn in frame 0 and not tracked yet."""
    draw(editor, None, 0, lower_box(0))
    with visit(editor) as opened:
        yield opened


@pytest.fixture
def two(editor, visit):
    """With two tracked targets, of which the second is lost from `JUMP` on."""
    draw(editor, None, 0, lower_box(0))
    draw(editor, None, 0, upper_box(0))
    track(editor)
    with visit(editor) as opened:
        yield opened


def test_draw_track_correct_reload_and_export(tabs, scene, tmp_path, cli):
    page, requests, errors = tabs(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    with serving(scene, tmp_path / "work") as url:
        page.open(url).expect("[data-action=keyframe]").to_be_disabled()
        page.go_to(3)
        x, y, w, h = upper_box(3)
        outside, left, right, beyond = (
            page.red_in_window(*page.on_stage(x + shift, y + 3)) for shift in (-1, 1, w - 1, w + 1)
        )
        assert min(left, right) > 200 > 60 > max(outside, beyond)
        for box in (upper_box(3), lower_box(3)):
            page.press("n")
            page.draw(box)
            page.expect("#verdict").to_have_text("keyframe")
            retype(page, box)
        page.locator("#targets .choose").first.click()
        page.type_in("#name", LABEL)
        page.button("Track forwards").click()
        page.at_frame(LENGTH - 1)
        page.has_status()
        page.press("b")
        page.at_frame(0)
        page.has_status()
        page.press("d")
        page.at_frame(JUMP)
        page.expect("#verdict").to_have_text("lost")
        x, y, w, h = upper_box(JUMP)
        corner, opposite, middle = (
            page.on_stage(x, y),
            page.on_stage(x + w, y + h),
            page.on_stage(WIDTH / 2, HEIGHT / 2),
        )
        page.keyboard.down("Shift")
        page.drag_in_window(middle, (middle[0], middle[1] + 100))
        page.keyboard.up("Shift")
        page.drag_in_window(*((px, py + 100) for px, py in (corner, opposite)))
        page.expect("#verdict").to_have_text("keyframe")
        page.press("Control+z")
        page.expect("#verdict").to_have_text("lost")
        page.press("Control+Shift+z")
        page.expect("#verdict").to_have_text("keyframe")
        retype(page, upper_box(JUMP))
        page.press("Shift+ArrowRight", "i", "ArrowRight", "o", "a")
        page.expect("#verdict").to_have_text("marked absent")
        page.reload()
        page.at_frame(21)
        page.expect("#verdict").to_have_text("marked absent")
        assert all(request.startswith(url) for request in requests)
        assert errors == []

    with serving(scene, tmp_path / "work") as url:
        page.open(url).at_frame(3)
        page.expect("#name").to_have_value(LABEL)
        assert page.locator("img").count() == 1
        width = page.locator("#timeline").bounding_box()["width"]
        page.locator("#timeline").click(position={"x": 104 + (width - 104) * 18.5 / LENGTH, "y": 10})
        page.at_frame(18)
        page.press("Space")
        page.at_frame(LENGTH - 1)
        page.press("c")
        page.expect(".tile img[src]").to_have_count(LENGTH - 2)
        page.press("Escape", "e")
        download = page.download("keepsight CSV")
        assert download.suggested_filename == "clip-csv.csv"
        exported = Path(download.path()).read_text(encoding="utf-8")

    with (keys := tmp_path / "keys.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [
                ("frame", "label", "x", "y", "w", "h", "absent_until"),
                (3, LABEL, *upper_box(3), ""),
                (3, "2", *lower_box(3), ""),
                (JUMP, LABEL, *upper_box(JUMP), ""),
                (20, LABEL, "", "", "", "", 21),
            ]
        )
    assert exported == cli("track", scene, "--tracker", "bright", "--keyframes", keys, "--both-ways").out
    seen = [row for row in csv.DictReader(io.StringIO(exported)) if row["visible"] == "1" and row["target"] != "2"]
    assert [float(row["x"]) for row in seen] == [upper_box(n)[0] for n in range(LENGTH) if n not in (20, 21)]


def retype(page, box):
    """Makes a drawn box exact, in a browser that rounds the pointer's place."""
    for field, value in zip(page.locator("#numbers input").all(), box, strict=True):
        assert float(field.input_value()) == pytest.approx(value, abs=0.35)
        if float(field.input_value()) != value:
            field.fill(str(value))
            page.press("Enter")
    page.shows_box(box)


def test_an_edit_during_a_re_run_keeps_the_rest_of_the_track(page, editor, brake):
    page.press("t")
    page.at_frame(LENGTH - 1)
    page.go_to(4)
    brake.allow(0)
    x, y, w, h = lower_box(4)
    page.drag((x + w, y + h), (x + w + 1, y + h + 1))
    page.shows_box((x, y, w + 1, h + 1), "Tracking")
    brake.allow(3)
    page.drag((x, y), (x - 1, y - 1))
    page.shows_box((x - 1, y - 1, w + 2, h + 2), "Tracking")
    brake.allow(0)
    page.press("s")
    page.has_status("Unfinished: 18 frames to do")
    brake.allow()
    page.button("Continue").click()
    page.has_status()
    assert origins(editor) == [0] * 4 + [4] * 20


def test_a_box_drawn_after_removing_a_target_is_a_new_target(two, editor):
    kept = entries(editor, 2)
    two.button("Remove the target").first.click()
    two.expect("#targets li").to_have_count(1)
    two.draw((30, 30, 10, 10))
    two.shows_box((30, 30, 10, 10))
    assert (entries(editor, 2), boxes(editor, 3)) == (kept, {0: (30, 30, 10, 10)})


def test_a_double_click_removes_one_target(two, editor):
    place = two.button("Remove the target").first.bounding_box()
    two.mouse.move(place["x"] + 9, place["y"] + 9)
    for count in (1, 2):  # the second row has moved under the pointer by the second click
        two.mouse.down(click_count=count)
        two.mouse.up(click_count=count)
        two.expect("#targets li").to_have_count(1)
    two.press("ArrowRight")  # which waits for any edit before it
    two.at_frame(1)
    assert labels(editor) == {2: "2"}


def test_a_run_goes_on_through_a_rename(page, editor, brake):
    brake.allow(0)
    page.press("t")
    page.has_status("Tracking")
    brake.allow(5)
    page.type_in("#name", "car")
    page.expect("#targets .name").to_have_text("car")
    brake.allow()
    page.at_frame(LENGTH - 1)
    assert (len(boxes(editor)), brake.taken) == (LENGTH, LENGTH - 1)
    page.press("Control+z")
    page.expect("#targets .name").to_have_text("1")
    assert len(boxes(editor)) == LENGTH


def test_edits_in_two_tabs_both_stand(page, tabs, editor):
    other = tabs().open(page.url)
    other.locator("#name").click()
    page.type_in("#name", "car")
    other.expect("#targets .name").to_have_text("car")
    other.draw((30, 10, 10, 10))
    other.shows_box((30, 10, 10, 10))
    page.shows_box((30, 10, 10, 10))
    other.expect("#name").to_have_value("car")
    assert labels(editor) == {1: "car"}


def test_a_key_after_drawing_or_choosing_a_target_is_a_shortcut(page, editor):
    page.button("New target").click()
    page.draw(upper_box(0))
    page.press("a")
    page.expect("#verdict").to_have_text("marked absent")
    page.locator("#name").fill("car")
    page.draw(upper_box(0))
    page.press("Shift+ArrowRight")
    page.at_frame(10)
    assert page.evaluate("getSelection().rangeCount") == 0
    page.locator("#targets .choose").first.click()
    page.press("t")
    page.at_frame(LENGTH - 1)
    assert labels(editor) == {1: "1", 2: "car"}


def test_a_second_command_on_a_taken_port_leaves_the_first_page_alone(page, editor, cli, scene):
    options = "--work", editor.storage.path, "--tracker", "bright", "--no-browser", "--port", urlsplit(page.url).port
    assert "cannot listen on port" in cli("ui", scene, *options).err
    page.draw((30, 10, 10, 10))
    page.shows_box((30, 10, 10, 10))
    assert boxes(editor) == {0: (30, 10, 10, 10)}


def test_interrupted_masks_show_as_unfinished_and_can_be_continued(open_editor, visit, brake):
    with open_editor() as editor:
        draw(editor, None, LENGTH - 6, lower_box(LENGTH - 6))
        track(editor)
        with visit(editor) as page:
            brake.allow(0)
            page.get_by_label("Masks and rotated boxes").check()
            page.has_status("Tracking")
            brake.allow(1)
    brake.allow()
    with open_editor() as editor, visit(editor) as page:
        page.has_status("Unfinished: 3 frames to do")
        page.press("e")
        page.get_by_label("COCO").check()
        page.expect("#export-missing").to_contain_text("'1' has no mask in 3 frames (21 to 23).")
        page.press("Escape")
        page.button("Continue").click()
        page.has_status()
        assert [entry.row.mask is not None for entry in entries(editor)] == [True] * 6


def test_an_address_from_before_a_restart_says_what_to_do(tabs, scene, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        options = "--port", str(free.getsockname()[1])
    with serving(scene, tmp_path / "work", *options) as url:
        page = tabs().open(url)
    with serving(scene, tmp_path / "work", *options):
        page.press("ArrowRight")
        page.expect("#notice").to_contain_text("open the address that it prints")
        page.reload()
        page.expect("h1").to_have_text("This page cannot be opened")
        page.expect("p").to_contain_text("Open the address that it printed last in the terminal")


def test_doubts_and_the_contact_sheet_lead_to_a_jump_with_a_high_score(open_editor, visit, tmp_path):
    with open_editor(write_leap(tmp_path / "leap.mp4")) as editor:
        draw(editor, None, 2, (14, 20, 12, 12))
        track(editor)
        with visit(editor) as page:
            page.press("d")
            page.at_frame(JUMP)
            page.expect("#verdict").to_have_text("sudden jump")
            page.press("d")
            page.at_frame(0)
            page.expect("#verdict").to_have_text("not tracked")
            page.press("c")
            page.expect(".tile").to_have_count(LENGTH - 2)
            page.wait_for_function(
                "() => [...document.querySelectorAll('.tile img')].every((each) => each.naturalWidth)"
            )
            page.locator(".tile[data-kind=suspect]").click()
            page.at_frame(JUMP)
            page.expect("#sheet-dialog").to_be_hidden()
            page.press("e")
            page.get_by_label("With the targets blurred").check()
            page.expect("#export-missing").to_contain_text(f"astray in 1 frame ({JUMP})")


def test_the_level_of_doubt_outlasts_a_restart(open_editor, visit):
    with open_editor() as editor, visit(editor) as page:
        page.locator("#threshold").fill("80")
        page.has_status()
    with open_editor() as editor, visit(editor) as page:
        page.expect("#threshold-text").to_have_text("0.80")
        page.expect("#threshold").to_have_value("80")


def test_a_guess_or_a_hidden_box_is_not_made_a_keyframe(two, editor):
    editor.mark(2, 3, 3, True)
    two.press("ArrowDown")
    for frame in (3, JUMP):
        two.go_to(frame)
        two.expect("[data-action=keyframe]").to_be_disabled()
        two.press("k")
        two.expect("#notice").to_contain_text("no sure box")
    two.go_to(5)
    two.press("k")
    two.expect("#verdict").to_have_text("keyframe")
    two.has_status()
    assert set(origins(editor, 2)) == {0, 5}


def test_a_box_is_moved_nudged_and_typed(page, editor):
    page.drag((73, 43), (53, 33))
    page.shows_box((50, 30, 10, 14))
    for _ in range(3):  # a held key
        page.keyboard.down("Control")
        page.keyboard.down("ArrowLeft")
    page.keyboard.up("ArrowLeft")
    page.keyboard.up("Control")
    page.press("Control+Shift+ArrowDown")
    page.shows_box((47, 30, 10, 15))
    page.press("Control+z", "Control+z")
    page.shows_box((50, 30, 10, 14))
    page.type_in("#numbers input >> nth=2", "12.5")
    page.shows_box((50, 30, 12.5, 14))
    page.keyboard.down("Control")
    page.draw((54, 34, 4, 4))
    page.keyboard.up("Control")
    page.shows_box((54, 34, 4, 4))
    page.go_to(1)
    page.locator("#numbers input").first.click()
    page.press("1", "Tab", "2", "Tab", "3", "Tab", "4", "Enter")
    page.expect("#verdict").to_have_text("keyframe")
    assert boxes(editor) == {0: (54, 34, 4, 4), 1: (1, 2, 3, 4)}


def test_handles_keep_off_a_small_box_and_come_in_from_beyond_the_stage(editor, visit):
    draw(editor, None, 0, (74, 45, 2, 2))
    draw(editor, 1, 1, (30, -40, 20, 60))
    with visit(editor) as page:
        (left, top), (right, bottom) = page.on_stage(74, 45), page.on_stage(76, 47)
        spread = np.linspace(0.25, 0.75, 3)
        inside = [
            page.red_in_window(left + u * (right - left), top + v * (bottom - top)) for u in spread for v in spread
        ]
        assert min(inside) > 245  # the white square, without a handle's coloured rim
        page.drag_in_window((right + 7, bottom + 7), np.add(page.on_stage(80, 50), 7))
        page.shows_box((74, 45, 6, 5))
        page.go_to(1)
        edge = page.locator("#stage").bounding_box()["y"] + 6
        page.drag_in_window((page.on_stage(40, 0)[0], edge), page.on_stage(40, 5))
        page.shows_box((30, 5, 20, 15))


def test_a_zoomed_view_follows_the_target(two):
    two.press("+", "+", "+", "+", "End")
    two.at_frame(LENGTH - 1)
    x, y = two.on_stage(WIDTH / 2, HEIGHT / 2)
    assert two.red_in_window(x - 200, y) > 200  # the target has crossed half the frame, and is still this near


def test_all_controls_are_in_sight_on_a_small_laptop(two):
    for control in two.locator("header, aside, footer").locator("button:visible, input").all():
        two._expect(control).to_be_in_viewport(ratio=1)


def test_a_blurred_video_lists_what_is_blurred_whole_until_it_is_marked_absent(two):
    two.press("e")
    two.get_by_label("With the targets blurred").check()
    two.expect("#export-blurs span").to_have_text(f"Frames {JUMP} to 23: “2” is lost")
    two.locator("#export-blurs").get_by_role("button", name="Mark absent").click()
    two.expect("#export-blurs").to_be_hidden()
    download = two.download("With the targets blurred")
    assert download.suggested_filename == "clip-blurred.mp4"
    frames = read_frames(download.path())
    (x, y, w, h), last = lower_box(LENGTH - 1), frames[-1].image[..., 0]
    assert len(frames) == LENGTH
    assert last[y : y + h, x : x + w].min() < 200 < last[9:19, upper_box(LENGTH - 1)[0] + 1].min()


def test_a_video_has_sound_shows_progress_and_can_be_cancelled(open_editor, visit, tmp_path, monkeypatch):
    report, released = exports.Writing._report, threading.Event()

    def held(writing, done, total):
        while done == LENGTH // 2 and not released.wait(0.002):
            report(writing, done, total)
        report(writing, done, total)

    monkeypatch.setattr(exports.Writing, "_report", held)
    with open_editor(write_leap(tmp_path / "leap.mp4")) as editor:
        draw(editor, None, 0, (12, 20, 12, 12))
        track(editor)
        with visit(editor) as page:
            page.press("e")
            page.locator("#export-write").click()
            page.expect("#export-progress").to_have_attribute("value", "0.5")
            page.button("Cancel").click()
            page.expect("#export-progress").to_be_hidden()
            page.expect("#export-file").to_be_hidden()
            released.set()
            with av.open(str(page.download("Cropped").path())) as video:
                assert (len(video.streams.audio), video.streams.video[0].frames) == (1, LENGTH)
                assert video.streams.video[0].codec_context.width < WIDTH / 2


def test_exports_have_the_classes_and_say_what_is_missing(two):
    for place in range(2):
        two.locator("#targets .choose").nth(place).click()
        two.type_in("#class", "square")
    two.type_in("#name", "upper")
    two.press("e")
    two.get_by_label("OTB").check()
    two.expect("#export-numbers td").to_have_text(["1", "1", "2", "upper"])
    two.get_by_label("YOLO, boxes").check()
    two.expect("#export-missing").to_contain_text(f"leaves out 14 frames ({JUMP} to 23)")
    two.get_by_label("Include the frames").check()
    with zipfile.ZipFile(two.download("YOLO, boxes").path()) as archive:
        assert archive.read("data.yaml").endswith(b'names:\n  0: "square"\n')
        assert len(archive.namelist()) == 1 + 2 * JUMP
