"""The real command and its page, in headless Chromium."""

import csv
import io
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.scenes import HEIGHT, JUMP, LENGTH, WIDTH, lower_box, upper_box

pytest.importorskip("flask")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 120_000  # milliseconds; only a failing test waits this long
LABEL = '=<img src=x> & "é"'
WITH_BRIGHT = """
from keepsight.cli.main import main
from keepsight.methods.registry import TRACKERS, Entry
from tests.support.bright import BrightConfig
TRACKERS["bright"] = Entry("bright", "", BrightConfig(), "tests.support.bright:Bright")
main()
"""
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")


@contextmanager
def serving(video, work):
    """Gives the address. The server is then killed, as in a crash."""
    command = [sys.executable, "-c", WITH_BRIGHT, "ui", video, "--work", work, "--tracker", "bright", "--no-browser"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@pytest.fixture
def page():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page = browser.new_page(viewport={"width": 1000, "height": 660})
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        yield page
        browser.close()


def at_frame(page, number):
    expect(page.locator("#stage")).to_have_attribute("data-frame", str(number))
    expect(page.locator("#status")).to_have_text("Saved")


def on_stage(page, x, y):
    """Where a point of the frame is on the page, when the frame is fitted with a margin of 12 px."""
    stage = page.locator("#stage").bounding_box()
    scale = min((stage["width"] - 24) / WIDTH, (stage["height"] - 24) / HEIGHT)
    return (
        stage["x"] + stage["width"] / 2 + (x - WIDTH / 2) * scale,
        stage["y"] + stage["height"] / 2 + (y - HEIGHT / 2) * scale,
    )


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    page.mouse.up()


def shows_box(page, box):
    expect(page.locator("#numbers dd")).to_have_text([f"{value:.1f}" for value in box])
    expect(page.locator("#status")).to_have_text("Saved")


def brightness(page, x, y):
    script = """([x, y]) => {
        const stage = document.getElementById("stage"), place = stage.getBoundingClientRect();
        return stage.getContext("2d").getImageData(x - place.left, y - place.top, 1, 1).data[0];
    }"""
    return page.evaluate(script, on_stage(page, x, y))


def test_draw_track_correct_reload_and_export(page, scene, tmp_path, cli):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    with serving(scene, tmp_path / "work") as url:
        page.goto(url)
        at_frame(page, 0)
        expect(page.get_by_role("button", name="Make this a keyframe")).to_be_disabled()
        page.get_by_label("Frame", exact=True).fill("3")
        page.keyboard.press("Enter")
        at_frame(page, 3)
        x, y, w, h = upper_box(3)
        assert brightness(page, x + 1, y + 3) > 200 > 60 > brightness(page, x - 1, y + 3)
        assert brightness(page, x + w - 1, y + 3) > 200 > 60 > brightness(page, x + w + 1, y + 3)
        drag(page, on_stage(page, x + w, y + h), on_stage(page, x, y))
        shows_box(page, upper_box(3))
        page.get_by_label("The target's name").fill(LABEL)
        page.keyboard.press("Enter")
        page.keyboard.press("n")
        x, y, w, h = lower_box(3)
        drag(page, on_stage(page, x, y + h), on_stage(page, x + w + 3, y))
        shows_box(page, (x, y, w + 3, h))
        drag(page, on_stage(page, x + w + 3, y + h / 2), on_stage(page, x + w, y))  # by the right edge's handle
        shows_box(page, lower_box(3))

        page.get_by_role("button", name="Track forwards").click()
        at_frame(page, LENGTH - 1)
        page.keyboard.press("b")
        at_frame(page, 0)
        page.keyboard.press("d")
        at_frame(page, JUMP)
        expect(page.locator("#verdict")).to_have_text("lost")
        x, y, w, h = upper_box(JUMP)
        corner, opposite = on_stage(page, x, y), on_stage(page, x + w, y + h)
        page.keyboard.press("+")  # zooms by 1.5 around the middle
        middle = on_stage(page, WIDTH / 2, HEIGHT / 2)
        page.keyboard.down("Shift")
        drag(page, middle, (middle[0], middle[1] + 100))
        page.keyboard.up("Shift")
        zoomed = [(1.5 * px - 0.5 * middle[0], 1.5 * py - 0.5 * middle[1] + 100) for px, py in (corner, opposite)]
        drag(page, *zoomed)
        shows_box(page, upper_box(JUMP))
        page.keyboard.press("Control+z")
        expect(page.locator("#verdict")).to_have_text("lost")
        page.keyboard.press("Control+Shift+z")
        expect(page.locator("#verdict")).to_have_text("keyframe")
        for key in ("Shift+ArrowRight", "i", "ArrowRight", "o", "a"):
            page.keyboard.press(key)
        expect(page.locator("#verdict")).to_have_text("marked absent")
        page.reload()
        at_frame(page, 21)
        expect(page.locator("#verdict")).to_have_text("marked absent")
        assert all(request.startswith(url) for request in requests)
        assert errors == []

    with serving(scene, tmp_path / "work") as url:
        page.goto(url)
        at_frame(page, 3)
        expect(page.get_by_label("The target's name").first).to_have_value(LABEL)
        assert page.locator("img").count() == 1
        page.locator("#timeline").click(position={"x": 104 + (972 - 104) * 18.5 / LENGTH, "y": 10})
        at_frame(page, 18)
        page.keyboard.press("Space")
        at_frame(page, LENGTH - 1)
        page.keyboard.press("e")
        with page.expect_download() as download:
            page.get_by_role("button", name="keepsight CSV").click()
        assert download.value.suggested_filename == "clip-csv.csv"
        exported = Path(download.value.path()).read_text(encoding="utf-8")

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
