import threading
from contextlib import closing, contextmanager
from functools import cache

import pytest
from werkzeug.serving import WSGIRequestHandler, make_server

from keepsight import create
from keepsight.media.footage import Footage
from keepsight.ui.editor import Editor
from keepsight.ui.exports import Exporter
from keepsight.ui.pictures import Pictures
from keepsight.ui.server import create_app
from tests.support.browser import Page, open_browser
from tests.support.editing import Brake
from tests.support.scenes import write_scene


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    return write_scene(tmp_path_factory.mktemp("scene") / "clip.mp4")


@pytest.fixture
def brake(monkeypatch):
    return Brake(monkeypatch)


@pytest.fixture
def open_editor(scene, tmp_path, brake):
    def opened(video=scene, trackers=lambda masks: create("bright", masks=masks)):
        path = tmp_path / "work.keepsight"
        brake.editor = Editor(Footage(video), path, cache(trackers))
        return closing(brake.editor)

    return opened


@pytest.fixture
def editor(open_editor):
    with open_editor() as opened:
        yield opened


@contextmanager
def application(editor):
    with closing(Pictures(editor.footage)) as pictures, closing(Exporter(editor.footage, editor.storage)) as exporter:
        yield create_app(editor, pictures, exporter, "secret")


@pytest.fixture
def client(editor):
    """It calls the application directly; nothing goes over a network."""
    with application(editor) as app:
        yield app.test_client()


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        yield opened


@pytest.fixture
def tabs(browser):
    """Opens tabs of one window. An error in the page's scripts fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1366, "height": 650}) as window:  # what a screen of 768 leaves
        window.on("weberror", lambda error: errors.append(error.error))
        yield lambda: Page(window.new_page())
    assert errors == []


class QuietHandler(WSGIRequestHandler):
    def log(self, *_):
        pass


@pytest.fixture
def visit(tabs):
    """Gives a tab on an editor, which is served from this process so that its tracker can be held back."""

    @contextmanager
    def visiting(editor):
        with application(editor) as app:
            server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=QuietHandler)
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                with closing(tabs()) as page:
                    yield page.open(f"http://127.0.0.1:{server.port}/secret/")
            finally:
                server.shutdown()

    return visiting
