import tomllib
from pathlib import Path

import cv2
import pytest
from packaging.requirements import Requirement


@pytest.mark.parametrize(("platform", "build"), [("win32", ""), ("darwin", ""), ("linux", "-headless")])
def test_each_platform_gets_one_build(platform, build):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    builds = [each for each in map(Requirement, project["dependencies"]) if "opencv" in each.name]
    chosen = [each.name for each in builds if each.marker.evaluate({"sys_platform": platform})]
    assert chosen == [f"opencv-contrib-python{build}"]


@pytest.mark.parametrize(("windows", "build"), [("COCOA", ""), ("", "-headless")])
def test_without_csrt_the_message_names_the_build_of_the_user_s_own_kind(cli, monkeypatch, windows, build):
    monkeypatch.delattr(cv2, "TrackerCSRT")
    monkeypatch.setattr(cv2, "currentUIFramework", lambda: windows)
    status, _, err = cli("track", "clip.mp4", "--box", "1,2,3,4", "--tracker", "opencv-csrt")
    assert status == 2
    assert err.endswith(f"has no CSRT; run: pip install --force-reinstall --no-deps opencv-contrib-python{build}\n")
