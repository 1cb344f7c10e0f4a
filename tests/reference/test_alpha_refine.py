"""Alpha-Refine against the recorded runs of its authors' code."""

import pickle

import numpy as np
import pytest
import torch

import keepsight
from keepsight.geometry.boxes import Box
from keepsight.geometry.crops import crop_on_black
from keepsight.geometry.masks import pixel_span
from keepsight.methods.base import Method, Result
from keepsight.segmentation.alpha_refine import THRESHOLD, crop_window
from keepsight.segmentation.choice import open_outliner
from tests.support import reference
from tests.support.reference import sample_map, sample_tokens
from tests.support.taps import tapped

FOLDER = reference.RECORDED / "alpha-refine"
ROWS = reference.read_table(FOLDER / "masks.csv")


@pytest.fixture(scope="module")
def outliner(tmp_path_factory):
    path = reference.write_checkpoint(FOLDER, tmp_path_factory.mktemp("alpha"))
    yield open_outliner(str(path))
    path.unlink()


class Replay(Method):
    """A tracker whose boxes are the recorded ones."""

    def start(self, frame, box):
        return [Box(*(float(row[key]) for key in "xywh")) for row in ROWS]

    def step(self, state, frame):
        return Result(state.pop(0), 1.0, True)


def forward_arrays(model, dtype):
    template, search = (reference.network_input(name, 384).to(dtype) for name in ("template", "search"))
    (kernel,) = model.describe(template, torch.tensor([(95.5, 90.25, 180, 201.5)], dtype=dtype))
    first = model.stages[0]
    parts = {"layer3_search": model.backbone.layer3, "layer4_search": model.backbone.layer4, "fused": model.attention}
    parts |= {"tse5": first.transform, "rrb1_5": first.before}
    parts |= {f"stage{5 - place}": stage for place, stage in enumerate(model.stages)}
    with tapped(after=first.after, gate=model.gate, **parts) as (seen, made):
        ((logits,),) = model.segment(search, kernel)
    maps = {name: made[name][0] for name in parts} | {"gated": seen["fused"][0][0], "cab5": seen["after"][0][0]}
    maps["correlation"] = maps["gated"] / made["gate"][0]
    return {name: sample_map(values) for name, values in maps.items()} | {
        "kernel": sample_tokens(kernel),
        "logits": logits[::5, ::5],
        "logits_edges": torch.stack([logits[0], logits[-1], logits[:, 0], logits[:, -1]]),
    }


@pytest.mark.parametrize("precision", reference.TOLERANCES)
def test_the_network_matches_the_authors(outliner, precision):
    with reference.on_normalised_inputs(model := outliner.segmenter.network.model, precision) as dtype:
        reference.assert_forward(FOLDER, forward_arrays(model, dtype), precision)


def test_a_trackers_masks_match_the_authors(outliner, monkeypatch):
    frames, box = reference.read_clip()
    tracker = keepsight.Tracker(Replay(), outliner=outliner)
    tracker.init(frames[0], box)
    segments, segment = [], outliner.segmenter.segment
    monkeypatch.setattr(outliner.segmenter, "segment", lambda *given: segments.append(segment(*given)) or segments[-1])
    recorded = dict(np.load(FOLDER / "masks.npz"))
    masks, near = (np.unpackbits(recorded[name], axis=-1).astype(bool) for name in ("masks", "near"))
    for place, row in enumerate(ROWS):
        frame = frames[int(row["frame"])]
        with tapped(output=outliner.segmenter.network.model.output) as (_, made):
            result = tracker.update(frame)
        logits, window = segments[-1]
        assert window == crop_window(result.box) == tuple(int(row[f"crop_{key}"]) for key in "xywh")
        assert crop_on_black(frame, window, 384).sum() == int(row["crop_sum"])
        assert made["output"][0][0, 0, ::11, ::19].numpy() == pytest.approx(recorded["logits"][place], abs=5e-4)

        chances, (rows, columns) = np.zeros(frame.shape[:2]), pixel_span(window, frame.shape)
        inside = logits[
            rows.start - window.y : rows.stop - window.y, columns.start - window.x : columns.stop - window.x
        ]
        chances[rows, columns] = 1 / (1 + np.exp(-inside) * (1 - THRESHOLD) / THRESHOLD)
        assert chances[4::5, 4::5] == pytest.approx(recorded["prob"][place], abs=1e-4)
        assert chances.sum() == pytest.approx(float(row["prob_sum"]), abs=1)
        assert not ((result.mask != masks[place]) & ~near[place]).any()


def test_a_pickled_tracker_still_compares_with_the_first_frame(outliner):
    frames, box = reference.read_clip()
    tracker = keepsight.Tracker(Replay(), outliner=outliner)
    tracker.init(frames[0], box)
    assert np.array_equal(pickle.loads(pickle.dumps(tracker)).update(frames[4]).mask, tracker.update(frames[4]).mask)


def test_its_name_alone_says_which_file_to_give_and_another_file_is_refused(tmp_path):
    with pytest.raises(keepsight.InputError, match=r"path of .*ARnet_seg_mask_ep0040\.pth\.tar"):
        open_outliner("alpha-refine")
    torch.save({"net": reference.blank_state(reference.RECORDED / "atom")}, tmp_path / "atom.pth")
    with pytest.raises(keepsight.InputError, match="does not fit"):
        open_outliner(str(tmp_path / "atom.pth"))
