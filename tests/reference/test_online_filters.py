"""ATOM and DiMP against the recorded runs of their authors' code."""

import dataclasses

import numpy as np
import pytest
import torch

from keepsight.geometry.boxes import Box
from keepsight.geometry.patches import PatchView, cut_patch, index_centre
from keepsight.methods.atom.gauss_newton import filter_step, gaussian_labels, joint_step
from keepsight.methods.atom.method import Atom, upsampled
from keepsight.methods.atom.model import channels_first, channels_last
from keepsight.methods.dimp.method import Dimp
from keepsight.methods.filters import method as filter_method
from keepsight.methods.filters.correlation import correlate
from keepsight.methods.registry import find_entry
from keepsight.runtime.pytorch import TorchNetwork
from keepsight.weights.checkpoints import load_weights
from tests.support import reference

TARGET = (110.5, 120.25, 66, 50.5)
PROBES = [(100.5, 110.25, 70, 55), (130.25, 90.5, 41, 80), (-10.5, 240.25, 75, 60)]
RECORDED_SETTINGS = {"random_shifts": False, "dropout_samples": 0, "random_candidates": 0, "update_interval": 2}
VARIANTS = pytest.mark.parametrize(("variant", "file"), [("integer", "track_intdiv.csv"), ("current", "track.csv")])


def loaded(tmp_path_factory, name):
    entry = find_entry(name)
    model, checkpoint = (
        entry.build_model(),
        reference.write_checkpoint(reference.RECORDED / name, tmp_path_factory.mktemp(name)),
    )
    load_weights(model, checkpoint, entry.key_map)
    checkpoint.unlink()
    return model.eval().requires_grad_(False)


@pytest.fixture(scope="module")
def atom(tmp_path_factory):
    return loaded(tmp_path_factory, "atom")


@pytest.fixture(scope="module")
def dimp(tmp_path_factory):
    return loaded(tmp_path_factory, "dimp-50")


def recorded_start(dtype=np.float32):
    taps = (reference.noise("online.filter", (1, 64, 4, 4)) / 1024).astype(np.float32).reshape(64, 16)
    projection = (reference.noise("online.projection", (64, 256, 1, 1)) / 16).astype(np.float32).reshape(64, 256).T
    return taps.astype(dtype), projection.astype(dtype)


class AtomFromRecordedStart(Atom):
    def starting_weights(self, channels, rng):
        return recorded_start()


def shared_arrays(model, dtype):
    """The arrays that both trackers record, and the filter's features of the two templates and the search image."""
    model.to(dtype)
    images = [reference.network_input(name, 288).to(dtype) for name in ("template", "template2", "search")]
    fine, coarse = map(channels_last, model.backbone(torch.cat(images)))
    gains = model.modulation(fine[:1], coarse[:1], torch.tensor([TARGET], dtype=dtype))
    plain = model.overlap_maps(fine[2:], coarse[2:], *map(torch.ones_like, gains))
    boxes = torch.tensor([PROBES], dtype=dtype)
    overlaps, gradients = model.judge(*model.overlap_maps(fine[2:], coarse[2:], *gains), boxes)
    maps = {"layer2_search": fine[2:], "layer3_search": coarse[2:], "iou_feat3": plain[0], "iou_feat4": plain[1]}
    arrays = {name: reference.sample_map(channels_first(values)) for name, values in maps.items()} | {
        "modulation3": gains[0].flatten(),
        "modulation4": gains[1].flatten(),
        "iou": overlaps[0],
        "iou_grad_scaled": gradients[0] * boxes[0, :, 2:].repeat(1, 2),
    }
    return arrays, channels_last(model.filter_features(channels_first(coarse)))


@pytest.mark.parametrize("precision", reference.TOLERANCES)
def test_atom_forward(atom, precision):
    arrays, features = shared_arrays(atom, getattr(torch, precision))
    samples, search = features[:2].numpy(), features[2:].numpy()
    labels = gaussian_labels(np.array([[9, 9], [7.25, 10.5]], precision), np.full(2, 0.875, precision), 18)
    taps, projection = recorded_start(precision)
    for _ in range(2):
        taps, projection = joint_step(taps, projection, samples, labels, np.full(2, 0.5, precision), 3)
    updated = filter_step(taps, samples @ projection, labels, np.array([0.25, 0.75], precision), 3)
    (joint,), (final,) = (correlate(search @ projection, each, 18) for each in (taps, updated))
    assert final.dtype == precision
    arrays |= {"scores_joint": joint, "scores_updated": final, "scores_upsampled": upsampled(final)[::11, ::19]}
    errors = reference.forward_errors(reference.RECORDED / "atom", arrays)
    print({name: f"{error:.1e}" for name, error in errors.items()})
    for name, error in errors.items():
        ill_conditioned = precision == "float32" and name.startswith("scores_")
        assert error < (5e-3 if ill_conditioned else reference.TOLERANCES[precision]), name


@pytest.mark.parametrize("precision", reference.TOLERANCES)
def test_dimp_forward(dimp, precision):
    dtype = getattr(torch, precision)
    arrays, features = shared_arrays(dimp, dtype)
    arrays["clf_feat_search_x100"] = 100 * reference.sample_map(channels_first(features[2:]))
    samples, search = (8 * (features - features.mean((1, 2), keepdim=True))).split(2)
    boxes = torch.tensor([TARGET, (90.25, 140.5, 60, 58)], dtype=dtype)

    def descended(filters, weights, steps):
        memory = (
            samples[None],
            filter_method.cell_centres(boxes)[None],
            torch.ones(1, 2),
            torch.tensor([weights], dtype=dtype),
        )
        for _ in range(steps):
            filters, loss = dimp.descend(filters, *memory)
            yield filters, loss

    first = dimp.first_filter(samples, boxes)[0].mean(0, keepdim=True)
    filters, losses = zip(*descended(first, (0.5, 0.5), 6), strict=True)
    *_, (updated, _) = descended(filters[4], (0.25, 0.75), 2)
    for name, each in {"init": first, "final": filters[4], "updated": updated}.items():
        arrays[f"scores_{name}"] = correlate(search.numpy(), each[0].flatten(1).numpy(), 19)[0]
    arrays |= {"filter_init_x100": 100 * first[0, ::19], "filter_final_x100": 100 * filters[4][0, ::19]}
    errors = reference.forward_errors(reference.RECORDED / "dimp-50", arrays | {"losses": torch.cat(losses)})
    print(f"{max(errors.values()):.1e}")
    assert max(errors.values()) < reference.TOLERANCES[precision], errors


def method(kind, model, variant):
    return kind(dataclasses.replace(model.config, patch_variant=variant, **RECORDED_SETTINGS), TorchNetwork(model))


def recorded_rows(name, file):
    rows = reference.read_table(reference.RECORDED / name / file)
    return [{key: value if key == "flag" else float(value) for key, value in row.items()} for row in rows]


def row_box(row):
    return Box(*(row[key] for key in "xywh"))


def assert_near(box, row, pixels):
    distance = np.abs(np.subtract(box, row_box(row))).max()
    print(f"{distance:.1e} px", end="; ")
    assert distance < pixels


@VARIANTS
def test_dimp_track(dimp, variant, file, monkeypatch):
    peaks, find_peak = [], filter_method.find_peak
    monkeypatch.setattr(filter_method, "find_peak", lambda *arguments: peaks.append(find_peak(*arguments)) or peaks[-1])
    (first, *frames), box = reference.read_clip()
    tracker = method(Dimp, dimp, variant)
    state = tracker.start(first, Box(*box))
    for frame, row in zip(frames, recorded_rows("dimp-50", file), strict=True):
        result = tracker.step(state, frame)
        assert_near(result.box, row, 0.01)
        assert result.score == pytest.approx(row["score"], abs=5e-3)
        assert peaks[-1].flag == row["flag"]


@VARIANTS
def test_atom_track(atom, variant, file):
    (first, *frames), box = reference.read_clip()
    tracker, rows = method(AtomFromRecordedStart, atom, variant), recorded_rows("atom", file)
    state = tracker.start(first, Box(*box))
    for frame, row in zip(frames, rows, strict=True):
        result = tracker.step(state, frame)
        assert_near(result.box, row, 10)
        assert result.score == pytest.approx(row["score"], abs=0.2)

    # The filter amplifies rounding, so the rest is checked tightly from each recorded state and coarse centre.
    for frame, row, previous in zip(frames, rows, [Box(*box), *map(row_box, rows)], strict=False):
        centre, side = index_centre(previous), 5 * previous.area**0.5
        patch = cut_patch(frame, centre, side, 288, integer=variant == "integer")
        assert [*patch.low, *patch.high] == [row[f"crop_{edge}"] for edge in ("left", "top", "right", "bottom")]
        assert patch.pixels.mean(dtype=np.float64) == pytest.approx(row["crop_mean"], abs=1e-3)
        state.box, levels = previous, tracker.network("features", patch.pixels[None])[:2]
        coarse, view = np.array([row["coarse_cx"], row["coarse_cy"]]), PatchView(centre.round(), side / 288, 288)
        assert_near(tracker.refined(state, coarse, view, levels, frame.shape), row, 0.01)


def test_dimp_18_takes_its_authors_keys(tmp_path):
    entry = find_entry("dimp-18")
    model = entry.build_model()
    torch.save({"net": reference.blank_state(reference.RECORDED / "dimp-18")}, tmp_path / "dimp18.pth")
    load_weights(model, tmp_path / "dimp18.pth", entry.key_map)
    assert not any(parameter.any() for parameter in model.parameters())
