import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

from keepsight import Box, extras
from keepsight.errors import MissingExtraError
from keepsight.geometry.masks import mask_iou
from keepsight.media.synthetic import SyntheticClip
from keepsight.segmentation.choice import open_segmenter
from keepsight.segmentation.outliner import Outliner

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


def test_the_prompt_is_the_box_in_the_pixels_of_the_crop(sam2):
    seen = []

    def network(graph, image, corners):
        seen.extend([image[0], corners[0]])
        return (np.zeros((1, 55, 55), np.float32),)

    frame = np.zeros((200, 300, 3), np.uint8)
    frame[80:120, 100:190] = 255
    segment = sam2.Sam2Segmenter(network, 132).segment(frame, Box(100, 80, 90, 40))
    image, corners = seen
    assert segment.window == pytest.approx((79, 34, 132, 132))
    assert corners == pytest.approx([21, 46, 111, 86])
    assert Box.around(np.argwhere(image[..., 0] > 127)[:, ::-1]).xyxy == (21, 46, 110, 85)


def test_the_published_model_masks_the_object(sam2):
    if not all(try_to_load_from_cache(sam2.HUB_MODEL, file) for file in ("config.json", "model.safetensors")):
        pytest.skip(f"needs {sam2.HUB_MODEL} in the Hugging Face cache")
    result = Outliner(sam2.Sam2Segmenter.pretrained(size=256)).outline(CLIP.image(0), CLIP.box(0))
    assert mask_iou(result.mask, CLIP.mask(0)) > 0.9
