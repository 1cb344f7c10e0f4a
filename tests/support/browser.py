"""The page in a real browser, as a user handles it."""

import shutil
from contextlib import contextmanager

import pytest

from tests.support.scenes import HEIGHT, WIDTH

PATIENCE = 60_000  # milliseconds; only a failing test waits this long
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def open_browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    playwright.expect.set_options(timeout=PATIENCE)
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=OFFLINE) as browser,
    ):
        yield browser


class Page:
    """Playwright's page, with the moves that the tests share. Points are in pixels of the scene's frame."""

    def __init__(self, page):
        from playwright.sync_api import expect

        self._page, self._expect = page, expect
        page.set_default_timeout(PATIENCE)

    def __getattr__(self, name):
        return getattr(self._page, name)

    def open(self, url):
        self.goto(url)
        self.locator("#stage[data-frame]").wait_for()
        return self

    def expect(self, selector):
        return self._expect(self.locator(selector))

    def button(self, name):
        return self.get_by_role("button", name=name)

    def press(self, *keys):
        for key in keys:
            self.keyboard.press(key)

    def type_in(self, selector, text):
        self.locator(selector).fill(str(text))
        self.press("Enter")

    def has_status(self, text="Saved"):
        self.expect("#status").to_have_text(text)

    def at_frame(self, number):
        self.expect("#stage").to_have_attribute("data-frame", str(number))

    def go_to(self, number):
        self.type_in("#frame", number)
        self.at_frame(number)

    def shows_box(self, box, status="Saved"):
        for place, value in enumerate(box):
            self.expect(f"#numbers input >> nth={place}").to_have_value(f"{value:.1f}")
        self.has_status(status)

    def on_stage(self, x, y):
        """Where a point is in the window, when the frame is fitted with a margin of 12 px."""
        stage = self.locator("#stage").bounding_box()
        scale = min((stage["width"] - 24) / WIDTH, (stage["height"] - 24) / HEIGHT)
        return (
            stage["x"] + stage["width"] / 2 + (x - WIDTH / 2) * scale,
            stage["y"] + stage["height"] / 2 + (y - HEIGHT / 2) * scale,
        )

    def drag_in_window(self, start, end):
        self.mouse.move(*start)
        self.mouse.down()
        self.mouse.move(*end)
        self.mouse.up()

    def drag(self, start, end):
        self.drag_in_window(self.on_stage(*start), self.on_stage(*end))

    def draw(self, box):
        x, y, w, h = box
        self.drag((x, y), (x + w, y + h))

    def red_in_window(self, x, y):
        script = """([x, y]) => {
            const stage = document.getElementById("stage"), place = stage.getBoundingClientRect();
            return stage.getContext("2d").getImageData(x - place.left, y - place.top, 1, 1).data[0];
        }"""
        return self.evaluate(script, (x, y))

    def download(self, title):
        """From the open export dialog."""
        self.get_by_label(title).check()
        with self.expect_download() as download:
            self.locator("#export-write").click()
        return download.value
