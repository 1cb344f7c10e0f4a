import numpy as np
import pytest
import torch

import keepsight
from keepsight.geometry.boxes import iou
from keepsight.geometry.masks import mask_box, mask_iou
from keepsight.media.synthetic import SyntheticClip
from tests.support.sam2 import require_published_sam2, write_tiny_sam2

CLIP = SyntheticClip(8, 160, 120)
BOXES = [CLIP.box(0), (20, 30, 40, 30), (90, 20, 30, 50)]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_tiny_sam2(tmp_path_factory.mktemp("sam2"))


def tiny(weights, **options):
    return keepsight.create("sam2", weights=weights, **{"size": 64, "precision": "float32"} | options)


def started(tracker):
    trackers = [tracker.spawn() for _ in BOXES]
    for each, box in zip(trackers, BOXES, strict=True):
        each.init(CLIP.image(0), box)
    return trackers


def test_targets_share_one_pass_of_the_image_encoder(weights):
    tracker, passes = tiny(weights), []
    tracker.method.model.sam.vision_encoder.register_forward_hook(lambda *_: passes.append(1))
    trackers = started(tracker)
    keepsight.update_all(trackers, CLIP.image(1))
    for each in trackers:
        each.update(CLIP.image(2))
    assert len(passes) == 3


def test_the_batches_of_a_gpu_give_each_target_its_own_result(weights):
    def scores(batch):
        tracker = tiny(weights)
        tracker.method.batch = batch
        trackers = started(tracker)
        trackers[1].update(CLIP.image(1))  # its memory is now longer than those beside it
        return [result.score for index in (2, 3) for result in keepsight.update_all(trackers, CLIP.image(index))]

    assert np.diff(sorted(scores(1))).min() > 1e-5
    assert scores(16) == pytest.approx(scores(1), abs=1e-5)


def test_the_memory_keeps_the_first_frame_and_a_bounded_number_of_others(weights):
    method = tiny(weights, memories=3).method
    state = method.start(CLIP.image(0), CLIP.box(0))
    first = state.memory.maps.clone()
    for image in CLIP:
        method.step(state, image)
    assert state.memory.maps.shape[1] == 3
    assert torch.equal(state.memory.maps[:, :1], first)
    corrected = method.correct(state, CLIP.image(7), CLIP.box(7)).memory.maps
    assert torch.equal(corrected, torch.cat([first, method.start(CLIP.image(7), CLIP.box(7)).memory.maps], 1))


def test_a_hidden_target_keeps_its_last_box_and_has_no_mask(tmp_path):
    tracker = tiny(write_tiny_sam2(tmp_path, presence=-9), masks=True)
    tracker.init(CLIP.image(0), CLIP.box(0))
    result = tracker.update(CLIP.image(1))
    assert (result.box, result.visible, result.mask.any()) == (CLIP.box(0), False, False)
    assert result.score < 0.01


def test_a_box_in_which_the_model_finds_nothing_is_remembered_as_the_mask(weights):
    method, given = tiny(weights).method, []
    decode, start = method.model.masks_in_boxes, method.model.start_from_masks

    def nothing(*arguments):
        found, pointers = decode(*arguments)
        return found._replace(logits=-found.logits.abs()), pointers

    method.model.masks_in_boxes = nothing
    method.model.start_from_masks = lambda frame, masks: given.append(masks) or start(frame, masks)
    method.start(CLIP.image(0), keepsight.Box(40, 30, 80, 30))
    assert mask_box(given[0][0].numpy()) == (16, 16, 32, 16)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 500}, "size must be a multiple of 32"),
        ({"memories": 8}, "memories must be a number from 1 to 7"),
        ({"runtime": "openvino"}, "runs only in PyTorch"),
        ({"precision": "int8"}, "cannot run in int8"),
        ({"device": "nowhere"}, "device 'nowhere' cannot be used"),
    ],
)
def test_wrong_options_are_refused(weights, options, message):
    with pytest.raises(keepsight.InputError, match=message):
        tiny(weights, **options)


def test_other_weights_are_refused(weights, tmp_path):
    with pytest.raises(keepsight.InputError, match=r"expected a folder with the config\.json and model\.safetensors"):
        tiny(weights / "model.safetensors")
    (write_tiny_sam2(tmp_path) / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(keepsight.InputError, match=r"is not a SAM 2\.1 video model"):
        tiny(tmp_path)


def test_the_published_model_follows_the_object_with_its_own_masks():
    require_published_sam2()
    clip, tracker = SyntheticClip(13), keepsight.create("sam2", size=256, masks=True)
    tracker.outliner = type(tracker.outliner)(segmenter=None)
    for index in range(0, len(clip), 4):
        result = tracker.update(clip.image(index)) if index else tracker.init(clip.image(0), clip.box(0))
        assert iou(result.box, clip.box(index)) > 0.85
        assert mask_iou(result.mask, clip.mask(index)) > 0.85


def test_a_correction_moves_the_published_model_to_a_look_alike():
    require_published_sam2()
    clips, tracker = (SyntheticClip(4), SyntheticClip(4, seed=1)), keepsight.create("sam2", size=384)
    frames = [np.hstack(pair) for pair in zip(*clips, strict=True)]
    second = clips[1].boxes + np.array([clips[0].width, 0, 0, 0])
    tracker.init(frames[0], clips[0].box(0))
    assert iou(tracker.update(frames[1]).box, clips[0].box(1)) > 0.7
    tracker.correct(frames[1], second[1])
    assert min(iou(tracker.update(frames[index]).box, second[index]) for index in (2, 3)) > 0.7
