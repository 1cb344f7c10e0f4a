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
from keepsight.training.finetune import split_footage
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


def test_footage_with_boxes_alone_gives_weights_that_track(cli, start, footage, tmp_path):
    outcome = cli("finetune", footage, "--weights", start, "--steps", 3, "--output", tmp_path / "run")
    assert outcome.status == 0, outcome.err
    assert "held out: footage, frames 9 to 11" in outcome.out
    assert re.search(r"0\.\d{3} before, 0\.\d{3} after", outcome.out)
    before, after = (load_file(folder / "weights.safetensors") for folder in (start, tmp_path / "run/weights"))
    assert 0 < (after["head.reduce.weight"] - before["head.reduce.weight"]).abs().max() < 1e-3
    assert torch.equal(after["backbone.patches.weight"], before["backbone.patches.weight"])
    assert keepsight.create(weights=tmp_path / "run/weights").method.network.description.startswith("openvino")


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
