from contextlib import closing

import pytest

from keepsight import create
from keepsight.media.footage import Footage
from keepsight.ui.editor import Editor
from tests.support.scenes import write_scene


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    return write_scene(tmp_path_factory.mktemp("scene") / "clip.mp4")


@pytest.fixture
def open_editor(scene, tmp_path):
    def opened(video=scene):
        return closing(Editor(Footage(video), tmp_path / "work.keepsight", lambda masks: create("bright", masks=masks)))

    return opened


@pytest.fixture
def editor(open_editor):
    with open_editor() as opened:
        yield opened
