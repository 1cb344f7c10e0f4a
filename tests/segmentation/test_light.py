"""The shipped segmenter, as a user gets it."""

import subprocess
import sys

import numpy as np
import pytest

import keepsight
from keepsight import Box, InputError
from keepsight.configs.segmenter import OutlineConfig
from keepsight.geometry.masks import mask_iou
from keepsight.geometry.polygons import polygon_iou
from keepsight.media.synthetic import SyntheticClip
from keepsight.segmentation.choice import LIGHT_WEIGHTS, open_outliner, open_segmenter
from keepsight.weights.exports import SHIPPED

CLIP = SyntheticClip(60)


@pytest.fixture(scope="module")
def outliner():
    return open_outliner("light", config=OutlineConfig(fit="ellipse"))  # the shape of the clip's target


@pytest.mark.parametrize("index", [0, 30, 59])
def test_it_finds_the_object_from_a_box_that_is_off(outliner, index):
    x, y, w, h = CLIP.box(index)
    result = outliner.outline(CLIP.image(index), Box(x + 0.1 * w, y - 0.15 * h, w, 1.2 * h))
    assert mask_iou(result.mask, CLIP.mask(index)) > 0.9
    assert polygon_iou(result.polygon, CLIP.polygon(index)) > 0.85


@pytest.mark.parametrize("box", [Box(9, 9, 1, 1), Box(0, 90, 320, 2), Box(-30, -30, 40, 40), Box(-99, -99, 900, 900)])
def test_odd_boxes_give_sound_outlines(outliner, box):
    result = outliner.outline(CLIP.image(0), box)
    assert result.mask.shape == (240, 320)
    assert result.mask.any()
    assert np.isfinite(result.polygon).all()


def test_the_default_tracker_gives_masks_with_the_same_boxes():
    masked = keepsight.create(masks=True)
    plain = keepsight.Tracker(masked.method)
    results, expected = (
        [tracker.init(CLIP.image(0), CLIP.box(0)), tracker.update(CLIP.image(1))] for tracker in (masked, plain)
    )
    assert [result.box for result in results] == [result.box for result in expected]
    assert min(mask_iou(result.mask, CLIP.mask(index)) for index, result in enumerate(results)) > 0.85


def test_it_is_small_and_needs_no_pytorch():
    assert sum(file.stat().st_size for file in LIGHT_WEIGHTS.iterdir()) <= 6e6
    script = "import sys, keepsight; keepsight.create('opencv-kcf', masks=True); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_other_names_and_other_exports_are_refused():
    with pytest.raises(InputError, match="no segmenter named 'sam'; choose from light, sam2"):
        open_segmenter("sam")
    with pytest.raises(InputError, match="an export of keepsight-s, not of a segmenter"):
        open_segmenter(str(SHIPPED / "keepsight-s"))
