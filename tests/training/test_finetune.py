import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import keepsight
from keepsight.datasets import Sequence
from keepsight.datasets.frames import VideoFrames
from keepsight.export.folder import write_export
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.keepsight.model import KeepsightModel
from keepsight.training import finetune
from keepsight.training.finetune import calibration_clips, split_footage, thinned_subjects
from keepsight.weights.digests import weights_digest
from tests.support.tiny_keepsight import TINY

CLIP = SyntheticClip(12, 160, 120)


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("run") / "weights", KeepsightConfig(**TINY["keepsight-s"])
    write_export(KeepsightModel(config).eval(), folder, name="keepsight-s", config=config, half=True)
    return folder


@pytest.fixture
def footage(tmp_path):
    (tmp_path / "footage").mkdir()
    CLIP.write(tmp_path / "footage/clip.mp4")
    np.savetxt(tmp_path / "footage/clip.txt", CLIP.boxes, "%.2f", ",")
    return tmp_path / "footage"


def test_footage_with_boxes_alone_gives_int8_weights_unless_the_old_are_better(
    cli, start, footage, tmp_path, monkeypatch
):
    command = "finetune", footage, "--weights", start, "--steps", 3, "--output", tmp_path / "run"
    measure, tuned, chosen = finetune.multistart_auc, tmp_path / "run/tuned", tmp_path / "run/weights"
    monkeypatch.setattr(finetune, "multistart_auc", lambda *given: measure(*given) + (given[1] == tuned))
    outcome = cli(*command)
    assert outcome.status == 0, outcome.err
    assert "held out: footage, frames 9 to 11" in outcome.out
    assert re.search(r"0\.\d{3} before, 1\.\d{3} after", outcome.out)
    before, after = (load_file(folder / "weights.safetensors") for folder in (start, chosen))
    assert 0 < (after["head.reduce.weight"] - before["head.reduce.weight"]).abs().max() < 1e-3
    assert torch.equal(after["backbone.patches.weight"], before["backbone.patches.weight"])
    precision = keepsight.create().method.network.description
    assert keepsight.create(weights=chosen).method.network.description == precision

    for step in ("train_on", "add_int8"):
        monkeypatch.setattr(finetune, step, lambda *_, **__: None)
    monkeypatch.setattr(finetune, "multistart_auc", lambda *given: given[1] == start)
    assert "the old weights are kept" in cli(*command).out
    assert weights_digest(chosen) == weights_digest(start) != weights_digest(tuned)


def test_another_kind_of_tracker_is_refused(cli, footage):
    outcome = cli("finetune", footage, "--tracker", "atom-s")
    assert (outcome.status, "use keepsight train" in outcome.err) == (2, True)


def test_the_starting_weights_are_never_replaced(cli, start, footage, tmp_path):
    shutil.copytree(start, tmp_path / "run/weights")
    outcome = cli("finetune", footage, "--weights", tmp_path / "run/weights", "--output", tmp_path / "run")
    assert outcome.status == 2
    assert "an input is never replaced" in outcome.err


def test_footage_with_nothing_to_hold_out_is_refused(cli, start, footage, tmp_path):
    np.savetxt(footage / "clip.txt", [*CLIP.boxes[:9], *np.zeros((3, 4))], "%.2f", ",")
    outcome = cli("finetune", footage, "--weights", start, "--output", tmp_path / "run")
    assert outcome.status == 2
    assert "too few frames" in outcome.err


def test_two_targets_of_one_video_are_held_out_together(monkeypatch):
    monkeypatch.setattr(VideoFrames, "__len__", lambda frames: 8)
    videos = ["a", "b", "c", "d", "d", "e"]
    sequences = [Sequence(name, Path(), VideoFrames(Path(name)), np.ones((8, 4))) for name in videos]
    learnt, held_out = split_footage(sequences)
    assert [(sequence.name, frames) for sequence, frames in learnt] == [(name, range(8)) for name in "abce"]
    assert [(sequence.name, frames) for sequence, frames in held_out] == [("d", range(8))] * 2


@pytest.mark.parametrize(("tracks", "length", "pictures"), [(1, 800, 600), (14, 800, 600), (14, 2400, 600)])
def test_thinning_counts_pictures_however_many_tracks_they_show(monkeypatch, tracks, length, pictures):
    monkeypatch.setattr(VideoFrames, "__len__", lambda frames: length)
    learnt, _ = split_footage([Sequence("a", Path(), VideoFrames(Path("a")), np.ones((length, 4)))] * tracks)
    assert [len(subject.annotations) for subject in thinned_subjects(learnt)] == [pictures] * tracks


def test_calibration_spans_the_training_part_and_sees_nothing_held_out(monkeypatch):
    monkeypatch.setattr(VideoFrames, "__len__", lambda frames: 400)
    monkeypatch.setattr(VideoFrames, "read", lambda frames, indices: indices)
    learnt, _ = split_footage([Sequence("a", Path(), VideoFrames(Path("a")), np.ones((400, 4)))])
    seen = [index for clip in calibration_clips(learnt) for index in clip.frames]
    assert min(seen) == 0
    assert 270 < max(seen) < 300
