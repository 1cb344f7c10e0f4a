"""A method in someone else's package: the one of docs/adding-a-method.md."""

import dataclasses
import importlib
import os
import re
import subprocess
import sys
import zipfile
from contextlib import chdir
from pathlib import Path

import pytest
import torch
from hatchling.build import build_wheel
from safetensors.torch import save_file

from keepsight.export.description import describe
from keepsight.formats.track_csv import read_track
from keepsight.geometry.boxes import Box
from keepsight.geometry.crops import crop_on_black, square_by_area
from keepsight.media.synthetic import SyntheticClip
from keepsight.nn.heads.towers import expected_corners
from keepsight.weights.exports import Manifest
from tests.support.videos import read_frames

PAGE = Path(__file__).parents[2] / "docs" / "adding-a-method.md"
BOX, GAIN = Box(60, 40, 40, 40), -300
SIZES = {"template_size": 32, "search_size": 64, "width": 16, "heads": 2, "depth": 2, "head_width": 16}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which the page's package is installed, from its wheel."""
    project, site = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("site")
    (project / "corner_vit").mkdir()
    for name, text in re.findall(r"^`([\w/.]+)`[^\n]*:\n\n```\w+\n(.*?)```", PAGE.read_text("utf-8"), re.S | re.M):
        (project / name).write_text(text)
    with chdir(project), zipfile.ZipFile(build_wheel(".")) as wheel:
        wheel.extractall(site)
    return site


@pytest.fixture
def entry(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    return importlib.import_module("corner_vit").TRACKERS[0]


def run(site, *arguments):
    paths = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "keepsight", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True, check=True)


def test_the_command_tracks_to_the_corners_that_the_installed_network_gives(site, entry, tmp_path):
    torch.manual_seed(0)
    model = entry.build_model(dataclasses.replace(entry.config, **SIZES)).eval().requires_grad_(False)
    # The second map is the first one's opposite, so the two corners lie apart.
    model.head.bottom_right.load_state_dict(model.head.top_left.state_dict())
    model.head.top_left.output.weight.mul_(GAIN)
    model.head.bottom_right.output.weight.mul_(-GAIN)
    save_file(model.state_dict(), weights := tmp_path / "weights.safetensors")
    SyntheticClip(2, 160, 120).write(video := tmp_path / "clip.mp4")
    options = [
        "--tracker",
        "corner-vit",
        "--weights",
        weights,
        *(f"--set={name}={size}" for name, size in SIZES.items()),
    ]
    run(site, "track", video, "--box", "60,40,40,40", "--output", tmp_path / "track.csv", *options)

    first, second = (frame.image for frame in read_frames(video))
    template = torch.from_numpy(crop_on_black(first, square_by_area(BOX, 2), 32))
    search = torch.from_numpy(crop_on_black(second, square_by_area(BOX, 4), 64))
    (logits,) = model.search(search[None], *model.template(template[None, None]))
    expected = Box.from_xyxy(*expected_corners(logits)[0].tolist()).placed_in(Box(0, -20, 160, 160))
    assert min(expected.w, expected.h) > 12, "or the clipping would decide the box"
    assert list(read_track(tmp_path / "track.csv"))[1].box == pytest.approx(expected, abs=0.01)


def test_its_export_describes_a_corner_head(entry):
    text = describe(entry, entry.config, Manifest(entry.name, {}, {}))
    assert ("corner_logits" in text, "size_logits" in text) == (True, False)


def test_a_broken_package_is_named_and_takes_no_other_tracker_with_it(tmp_path):
    (info := tmp_path / "broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[keepsight.methods]\nbroken = no_such_module\n")
    done = run(tmp_path, "list")
    assert ("no_such_module cannot be loaded" in done.stderr, "stark-st50" in done.stdout) == (True, True)
