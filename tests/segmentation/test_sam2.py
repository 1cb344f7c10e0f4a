import numpy as np
import pytest

from keepsight import Box, extras
from keepsight.configs.sam2 import Sam2Config
from keepsight.errors import MissingExtraError
from keepsight.geometry.masks import mask_box, mask_iou
from keepsight.media.synthetic import SyntheticClip
from keepsight.segmentation.choice import open_segmenter
from keepsight.segmentation.outliner import Outliner
from tests.support.sam2 import require_published_sam2, write_tiny_sam2

CLIP = SyntheticClip(1)


@pytest.fixture
def sam2():
    pytest.importorskip("transformers")
    from keepsight.segmentation import sam2

    return sam2


def test_without_the_extra_the_message_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(extras.EXTRAS, "sam", ("not_installed",))
    with pytest.raises(MissingExtraError, match=r"pip install .*\[sam\]"):
        open_segmenter("sam2")


def test_the_prompt_is_the_box_in_the_pixels_of_the_crop(sam2, tmp_path):
    model, seen = sam2.open_sam2(Sam2Config(size=64), write_tiny_sam2(tmp_path), "cpu", "float32"), []
    encode, decode = model.encode, model.masks_in_boxes
    model.encode = lambda pixels: seen.append(pixels[0].numpy()) or encode(pixels)
    model.masks_in_boxes = lambda frame, corners: seen.append(corners[0].numpy()) or decode(frame, corners)
    frame = np.zeros((200, 300, 3), np.uint8)
    frame[80:120, 100:190] = 255
    segment = sam2.Sam2Segmenter(model).segment(frame, Box(100, 80, 90, 40))
    image, corners = seen
    assert segment.window == pytest.approx((79, 34, 132, 132))
    assert corners == pytest.approx(np.array([21, 46, 111, 86]) * 64 / 132)
    assert mask_box(image[..., 0] > 127).xyxy == (10, 22, 54, 42)


def test_the_published_model_masks_the_object(sam2):
    require_published_sam2()
    result = Outliner(sam2.Sam2Segmenter.pretrained(size=256)).outline(CLIP.image(0), CLIP.box(0))
    assert mask_iou(result.mask, CLIP.mask(0)) > 0.9
