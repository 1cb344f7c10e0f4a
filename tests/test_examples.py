"""The programs in examples/, run as their docstrings say, with the default tracker."""

import subprocess
import sys
from ast import literal_eval
from pathlib import Path

import cv2
import pytest

from keepsight.geometry.boxes import iou
from keepsight.geometry.masks import mask_box
from keepsight.media.synthetic import SyntheticClip

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
CLIP = SyntheticClip(14)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_follows_the_target(example, tmp_path):
    CLIP.write(clip := tmp_path / "clip.mp4")
    box, picture = ",".join(str(round(side)) for side in CLIP.box(0)), tmp_path / "last.png"
    ran = subprocess.run([sys.executable, example, clip, box, picture], capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stderr
    if example.stem == "draw_results":
        blue, _, red = cv2.split(cv2.imread(picture))
        drawn = mask_box((blue > 220) & (red < 90))  # the outline and its caption
        assert (drawn.x, drawn.y + drawn.h) == pytest.approx(CLIP.box(13).xyxy[::3], abs=8)
    else:
        lines = ran.stdout.splitlines()
        assert len(lines) in (13, 14)
        assert iou(literal_eval(lines[-1]), CLIP.box(13)) > 0.6 > iou(CLIP.box(0), CLIP.box(13))
