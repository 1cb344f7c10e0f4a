"""Our batched loop against the one in transformers, which takes objects one by one."""

import pytest
import torch

from keepsight.configs.sam2 import Sam2Config
from keepsight.media.synthetic import SyntheticClip
from tests.support.sam2 import write_tiny_sam2

transformers = pytest.importorskip("transformers")
SIZE = 64
CORNERS = torch.tensor([[10.0, 12, 40, 44]])


@pytest.mark.parametrize(("presence", "frames"), [(5, 19), (-5, 3)], ids=["in view", "hidden"])
def test_a_batch_gives_what_the_package_gives_each_object(tmp_path, presence, frames):
    from keepsight.nn.sam2 import Memory
    from keepsight.segmentation.sam2 import open_sam2

    model = open_sam2(Sam2Config(size=SIZE), write_tiny_sam2(tmp_path, presence), "cpu", "float32")
    theirs = transformers.Sam2VideoModel(model.sam.config).eval()
    theirs.load_state_dict(model.sam.state_dict())
    first, *later = (torch.from_numpy(image)[None] for image in SyntheticClip(frames, SIZE, SIZE))
    masks = torch.zeros(2, SIZE, SIZE, dtype=torch.bool)
    masks[0, 30:50, 5:25] = masks[1, 4:20, 30:60] = True
    session = transformers.Sam2VideoInferenceSession(video_height=SIZE, video_width=SIZE, dtype=torch.float32)
    for number, mask in enumerate(masks):
        session.add_mask_inputs(session.obj_id_to_idx(number), 0, mask[None, None].float())
    with model.inference():
        memory = model.start_from_masks(model.encode(first), masks)
        if presence > 0:  # unlike the package, we take a user's word that something is in the box
            points = {"point_coords": CORNERS.view(1, 1, 2, 2), "point_labels": torch.tensor([[[2, 3]]])}
            session.add_point_inputs(session.obj_id_to_idx(2), 0, points)
            boxed = model.start_from_boxes(model.encode(first), CORNERS)[1]
            memory = Memory(*map(torch.cat, zip(memory, boxed, strict=True)))
        session.obj_with_new_inputs = list(session.obj_ids)
        theirs(session, frame=model.normalise(first)[0])
        for pixels in later:
            expected = theirs(session, frame=model.normalise(pixels)[0])
            found, memory = model.step(model.encode(pixels), memory)
            torch.testing.assert_close(found.logits, expected.pred_masks[:, 0], atol=1e-3, rtol=0)
            torch.testing.assert_close(found.presence, expected.object_score_logits.flatten(), atol=1e-4, rtol=0)
    assert (memory.maps.shape[1], memory.pointers.shape[1]) == (min(frames, 7), min(frames, 16))
