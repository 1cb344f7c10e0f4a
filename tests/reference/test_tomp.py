"""ToMP against the recorded runs of its authors' code."""

import dataclasses

import numpy as np
import pytest
import torch

import keepsight
from keepsight.geometry.boxes import Box
from keepsight.geometry.patches import cut_patch
from keepsight.methods.registry import find_entry
from keepsight.methods.tomp import method as tomp_method
from keepsight.methods.tomp.objective import losses
from keepsight.nn.layers.tokens import as_map
from keepsight.weights.checkpoints import load_weights
from tests.support import reference
from tests.support.reference import sample_map, sample_tokens
from tests.support.taps import tapped

FOLDER = reference.RECORDED / "tomp-50"
EDGES = ("left", "top", "right", "bottom")


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = reference.write_checkpoint(FOLDER, tmp_path_factory.mktemp("tomp"))
    yield path
    path.unlink()


@pytest.fixture(scope="module")
def tomp(checkpoint):
    return keepsight.create("tomp-50", weights=checkpoint, runtime="torch", precision="float32").method


def forward_arrays(model, dtype):
    images = torch.cat([reference.network_input(name, 288) for name in ("template", "template2", "search")])
    boxes = torch.tensor([(110.5, 120.25, 66, 50.5), (90.25, 140.5, 60, 58), (100.5, 110.25, 70, 55)], dtype=dtype)
    layers = {"first": model.encoder[0].self_attention, "second": model.encoder[1].self_attention}
    with tapped(backbone=model.backbone, last=model.encoder[-1].feed_forward, **layers) as (seen, made):
        memory, search = model.features(images.to(dtype)).split(2)
        samples = model.sample(memory, boxes[:2])[0].split(1)
        joint, single = model.encode(search, *samples), model.encode(search, samples[0])
    scores, log_distances = model.scores(*joint), model.log_distances(*joint)
    terms = losses(model, scores, log_distances, boxes[2:])
    return {
        "layer3_search": sample_map(made["backbone"][0].layer3[2:]),
        "head_feat_search_x16": 16 * sample_tokens(search),
        "labels": as_map(model.labels(boxes[:2])[0][..., None])[:, 0],
        "tokens_in": sample_tokens(seen["first"][0][0]),
        "position": sample_tokens(seen["first"][0][1][None]),
        "encoder0": sample_tokens(seen["second"][0][0]),
        "encoder_out": sample_tokens(made["last"][0]),
        "decoder_out": joint[1].flatten(),
        "scores": scores[0],
        "joint_ltrb": log_distances[0].exp(),
        "box_search_out": sample_tokens(single[0]),
        "box_decoder_out": single[1].flatten(),
        "ltrb": model.log_distances(*single)[0].exp(),
        "single_scores": model.scores(*single)[0],
        "losses": [1 - terms["overlap"], terms["scores"]],
    }


@pytest.mark.parametrize("precision", reference.TOLERANCES)
def test_the_network_and_its_losses_match_the_authors(tomp, precision):
    with reference.on_normalised_inputs(model := tomp.network.model, precision) as dtype:
        reference.assert_forward(FOLDER, forward_arrays(model, dtype), precision)


def edited(frame, edit):
    frame = np.full_like(frame, 128) if edit == "grey" else frame.copy()
    if edit.startswith("copy"):
        x, y, to_x, to_y = map(int, edit.split()[1:])
        frame[to_y : to_y + 52, to_x : to_x + 64] = frame[y : y + 52, x : x + 64].copy()
    return frame


def assert_track(method, rows, monkeypatch):
    peaks, find_peak = [], tomp_method.find_peak
    monkeypatch.setattr(tomp_method, "find_peak", lambda *arguments: peaks.append(find_peak(*arguments)) or peaks[-1])
    frames, box = reference.read_clip()
    state, worst = method.start(frames[0], Box(*box)), 0
    for row in rows:
        before = state.samples
        result = method.step(state, edited(frames[int(row["frame"])], row.get("edit", "none")))
        worst = max(worst, np.abs(np.subtract(result.box, [float(row[key]) for key in "xywh"])).max())
        assert [result.score, state.scale] == pytest.approx([float(row["score"]), float(row["scale"])], abs=1e-4)
        assert (peaks[-1].flag, peaks[-1].position @ (1, 18)) == (row["flag"], int(row["peak_index"]))
        assert (state.samples is not before) == (row["stored"] == "1")
    print(f"largest error {worst:.1e} px")
    assert worst <= 0.01


@pytest.mark.parametrize(
    ("variant", "file"), [("integer", "track_intdiv.csv"), ("current", "track.csv"), ("current", "track_events.csv")]
)
def test_the_track_matches_the_authors(tomp, variant, file, monkeypatch):
    method = tomp_method.Tomp(dataclasses.replace(tomp.config, patch_variant=variant), tomp.network)
    assert_track(method, reference.read_table(FOLDER / file), monkeypatch)


def test_with_dpe_at_its_start_the_track_is_tomps(checkpoint, monkeypatch):
    method = keepsight.create("tomp-50-dpe", weights=checkpoint, runtime="torch", precision="float32").method
    assert len(method.network.model.dpe) == 6
    assert_track(method, reference.read_table(FOLDER / "track_intdiv.csv")[:2], monkeypatch)


def test_patches_are_kept_inside_as_the_authors_keep_them():
    (frame, *_), _ = reference.read_clip()
    for row in reference.read_table(FOLDER / "patches.csv"):
        point, integer = np.array([row["centre_x"], row["centre_y"]], float), row["variant"] == "integer"
        patch = cut_patch(frame, point, float(row["side"]), 288, integer=integer, inside=True)
        assert [*patch.low, *patch.high] == [float(row[f"crop_{edge}"]) for edge in EDGES]
        assert patch.pixels.mean(dtype=np.float64) == pytest.approx(float(row["crop_mean"]), abs=1e-3)


def test_tomp_101_takes_its_authors_keys_even_without_the_search_code(tmp_path):
    state = reference.blank_state(FOLDER)
    last = {key: value for key, value in state.items() if ".layer3.5." in key}
    state |= {key.replace("3.5", f"3.{block}"): value for block in range(6, 23) for key, value in last.items()}
    del state["head.filter_predictor.query_embed_test.weight"]
    torch.save({"net": state}, tmp_path / "tomp101.pth.tar")
    entry = find_entry("tomp-101")
    load_weights(model := entry.build_model(), tmp_path / "tomp101.pth.tar", entry.key_map)
    assert not any(parameter.any() for parameter in model.parameters())
