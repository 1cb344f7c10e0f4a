"""What users have from release 0.1.0 keeps working. That release wrote the files in `0.1.0`; never write them again."""

import csv
import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from safetensors.torch import load_file

import keepsight
from keepsight.evaluation.toolkits import Got10kTracker
from keepsight.explain.explainer import Explainer
from keepsight.geometry.boxes import iou
from keepsight.media.footage import Footage
from keepsight.media.images import read_mask
from keepsight.ui.editor import Editor
from tests.support.videos import read_frames

HERE = Path(__file__).parent
COMMIT, SHIPPED_THEN = "9f888e6", "src/keepsight/weights/shipped/keepsight-s"
CLIP, BOX = "data/clip.mp4", (40, 80, 40, 40)


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "0.1.0", tmp_path / "copy"))


def rows(path, like=None):
    """Later releases may add columns, so only those of `like` count."""
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        found = list(csv.DictReader(file))
    return [{name: row[name] for name in rows(like)[0]} for row in found] if like else found


def test_a_program_written_from_the_docs_runs():
    assert subprocess.check_output([sys.executable, "program.py"], text=True).strip() == "all held"


def test_the_other_documented_classes_track():
    first, second, *_ = (frame.image for frame in read_frames(CLIP))
    truth, explainer, toolkit = np.loadtxt("data/clip.txt", delimiter=",")[1], Explainer("keepsight-s"), Got10kTracker()
    explainer.init(first, BOX)
    toolkit.init(first, BOX)
    assert min(iou(explainer.explain(second).result.box, truth), iou(toolkit.update(second), truth)) > 0.7


def test_a_track_and_its_masks_are_read_whole(cli):
    assert cli("convert", "track.csv", "--to", "csv", "-o", "again.csv").status == 0
    assert rows("again.csv", like="track.csv") == rows("track.csv")
    assert cli("convert", "track.csv", "--masks", "masks", "--source", CLIP, "--to", "coco", "-o", "a.json").status == 0
    areas = [annotation["area"] for annotation in json.loads(Path("a.json").read_bytes())["annotations"]]
    assert areas == [read_mask(path).sum() for path in sorted(Path("masks").glob("*.png"))]
    assert cli("render", CLIP, "track.csv", "--masks", "masks", "-o", "out.mp4").status == 0
    changes = [
        np.abs(new.image.astype(int) - old.image).max()
        for new, old in zip(*map(read_frames, ("out.mp4", CLIP)), strict=True)
    ]
    assert (len(areas), len(changes), min(changes) > 60) == (30, 30, True)


def test_a_work_file_keeps_its_values_and_its_six_steps_of_undo(cli):
    def values():
        cli("convert", "work.keepsight", "--to", "csv", "-o", "now.csv", "--overwrite")
        return rows("now.csv", like="work.csv")

    def travel(edits):
        with closing(
            Editor(Footage(CLIP), Path("work.keepsight"), lambda masks: keepsight.create(masks=masks))
        ) as editor:
            editor.travel(edits)

    assert values() == rows("work.csv")
    travel(-1)
    assert values() != rows("work.csv")
    for edits in [-1] * 5 + [1] * 6:
        travel(edits)
    assert values() == rows("work.csv")


def test_stored_results_keep_their_score(cli):
    (folder,) = Path("results").glob("*/otb/released")
    (tracker,) = json.loads(cli("score", folder, "--truth", "data", "--json").out)["trackers"].values()
    assert tracker["auc"] == pytest.approx(0.9333, abs=5e-5)


def test_a_training_run_resumes(cli):
    AcceleratorState._reset_state(reset_partial_state=True)  # it keeps the first run's precision for the process
    expected = load_file("run/weights/weights.safetensors")
    expected = {key: value.clone() for key, value in expected.items()}
    shutil.rmtree("run/weights")
    outcome = cli("train", "tiny.toml", "--data", ".", "--output", "run")
    assert outcome.status == 0, outcome.err
    torch.testing.assert_close(load_file("run/weights/weights.safetensors"), expected, rtol=0, atol=0)
    assert "another schedule.rate" in cli("train", "tiny.toml", "schedule.rate=1", "--data", ".", "--output", "run").err


def test_a_runs_export_tracks_in_the_base_install():
    script = "import sys; sys.modules.update(torch=None, onnx=None); from keepsight.cli.main import main; main()"
    arguments = "track", CLIP, "--box", "40,80,40,40", "--weights", "run/weights"
    assert len(subprocess.check_output([sys.executable, "-c", script, *arguments]).splitlines()) == 1 + 30


def test_the_export_that_was_shipped_still_tracks():
    """It stands for what `finetune` and `export --calibrate` wrote. It is large, so it comes from the history."""
    archive = Path("then.tar").absolute()
    command = ["git", "archive", "--output", archive, f"{COMMIT}:{SHIPPED_THEN}"]
    if not shutil.which("git") or subprocess.run(command, cwd=HERE.parents[1], capture_output=True).returncode:
        pytest.skip("needs the repository's history")
    shutil.unpack_archive(archive, "then", filter="data")
    boxes = [result.box for result in keepsight.track(CLIP, BOX, weights="then")]
    assert iou(boxes, np.loadtxt("data/clip.txt", delimiter=",")).mean() > 0.85
    alone = keepsight.track(CLIP, BOX, weights=shutil.copy("then/weights.safetensors", "."), runtime="torch", end=4)
    assert iou([result.box for result in alone], boxes[:5]).min() > 0.85
