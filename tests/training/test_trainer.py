import multiprocessing
import os
import pickle
import re
import socket
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.data import DataLoader, default_collate

import keepsight
from keepsight.geometry.boxes import Box, iou
from keepsight.geometry.masks import mask_box
from keepsight.geometry.windows import window_around
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.keepsight.config import KeepsightConfig
from keepsight.methods.keepsight.task import KeepsightSettings, KeepsightTask
from keepsight.methods.registry import TRACKERS, recipes
from keepsight.training import trainer
from keepsight.training.data.scenes import Scene, Staging
from keepsight.training.data.sources import read_subjects
from keepsight.training.recipe import load_recipe
from keepsight.training.task import find_task
from tests.support import tiny_transformers
from tests.support.tiny_keepsight import TINY

MODEL = TINY["keepsight-s"]
SIZES = [f"settings.model.{name}={value}" for name, value in MODEL.items()]


TEMPLATE_TASK = ["task=template", "settings.tracker=ostrack-256", "settings.elimination=[0.2, 0.6]"]
TEMPLATE_TASK += [
    f"settings.model.{name}={list(value) if isinstance(value, tuple) else value}"
    for name, value in tiny_transformers.TINY["ostrack-256"].items()
]


def trained(data, run, *overrides):
    weights = trainer.train(load_recipe(str(data / "tiny.toml"), overrides), data, run)
    return load_file(weights / "weights.safetensors")


def test_every_tracker_with_a_network_has_a_recipe_of_its_name():
    assert {name for name, entry in TRACKERS.items() if entry.model} <= recipes().keys()


@pytest.mark.parametrize("name", recipes())
def test_built_in_recipes_are_valid(name):
    assert load_recipe(name, ["schedule.steps=7"]).schedule.steps == 7


@pytest.mark.parametrize(
    ("override", "named"),
    [
        ("schedule.stepz=1", "schedule.stepz"),
        ("settings.model.widht=8", "settings.model.widht"),
        ("schedule.batch=0", "schedule.batch"),
        ("schedule.rate=fast", "schedule.rate"),
        ("steps", "schedule.steps=100"),
        ("task=os", "task must be one of"),
    ],
)
def test_a_wrong_recipe_is_refused_by_name(data, override, named):
    with pytest.raises(keepsight.InputError, match=named):
        load_recipe(str(data / "tiny.toml"), [override])


def test_the_pretrained_backbone_is_mixed_back_into_the_trained_one(data, tmp_path):
    start = KeepsightTask(KeepsightSettings(model=KeepsightConfig(**MODEL)), None).build_model().backbone.state_dict()
    save_file(start, backbone := tmp_path / "backbone.safetensors")
    options = *SIZES, f"settings.backbone={backbone.as_posix()}", "schedule.steps=2", "schedule.backbone_rate=0.05"
    plain, mixed = (
        trained(data, tmp_path / str(share), *options, f"settings.pretrained_share={share}") for share in (0, 0.25)
    )
    key = f"blocks.{MODEL['depth'] - 1}.mlp.fc1.weight"
    change = plain[f"backbone.{key}"] - start[key]
    assert change.abs().max() > 0.02
    assert torch.allclose(mixed[f"backbone.{key}"] - start[key], 0.75 * change, atol=1e-3)
    assert torch.equal(mixed["head.out.weight"], plain["head.out.weight"])


def test_frames_without_a_box_are_skipped_and_counted(data, caplog):
    (subject,) = read_subjects(data / "videos")
    assert len(subject.annotations) == 5
    assert "skipped 1 frames" in caplog.text


@pytest.mark.parametrize("seed", range(12))
def test_a_staged_box_is_the_box_around_the_drawn_target(library, seed):
    scene = Scene(np.random.default_rng(seed), library, Staging(), 3)
    view = scene.view(0, lambda box: window_around(box, 2), 128, searched=False)
    assert iou(mask_box(view.mask > 127), view.box.placed_in(Box(0, 0, 128, 128))) > 0.8


def test_the_network_overfits_a_few_samples(library):
    torch.manual_seed(0)
    task = KeepsightTask(KeepsightSettings(KeepsightConfig(**MODEL)), library)
    objective = task.objective(task.build_model())
    batch = default_collate([task.draw(np.random.default_rng(seed)) for seed in range(2)])
    optimiser = torch.optim.Adam(objective.parameters(), 5e-3)
    for _ in range(120):
        terms = objective(batch)
        optimiser.zero_grad()
        terms["loss"].backward()
        optimiser.step()
    assert terms["overlap"] > 0.8


KILLED_AT_CHECKPOINT = """
import os, sys
from keepsight.cli.main import run
from keepsight.training.checkpoint import Checkpoint

store = Checkpoint.store
Checkpoint.store = lambda *given: (store(*given), os._exit(9))
run(sys.argv[1:])
"""


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_a_killed_run_resumes_to_the_same_weights(data, tmp_path, optimiser):
    overrides = *TEMPLATE_TASK, "schedule.steps=40", f"schedule.optimiser={optimiser}"
    recipe = data / "tiny.toml", *overrides
    command = [sys.executable, "-c", KILLED_AT_CHECKPOINT, "train", *recipe, "--data", data]
    checkpoint = tmp_path / "broken/checkpoint.pt"
    assert subprocess.run([*command, "--output", checkpoint.parent]).returncode == 9
    assert 0 < torch.load(checkpoint)["step"] < 40
    resumed, unbroken = (trained(data, tmp_path / name, *overrides) for name in ("broken", "unbroken"))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["segmenter", "transt-s"])
def test_the_rate_of_a_step_holds_for_matrices_and_vectors(name):
    layer, steps = torch.nn.Linear(8, 8), []
    for rate in (1e-3, 1e-2):
        optimiser = trainer.make_optimiser(layer, load_recipe(name, ["schedule.weight_decay=0"]).schedule)
        for group in optimiser.param_groups:
            group["lr"] = rate
        for part in layer.parameters():
            part.data, part.grad = torch.zeros_like(part), torch.ones_like(part)
        optimiser.step()
        steps.append([part.detach() / rate for part in layer.parameters()])
    assert all(step.any() for step in steps[0])
    torch.testing.assert_close(*steps)


def test_a_run_does_not_take_over_the_folder_of_another(data, tmp_path):
    trained(data, tmp_path, *TEMPLATE_TASK)
    with pytest.raises(keepsight.InputError, match="another seed"):
        trained(data, tmp_path, *TEMPLATE_TASK, "seed=1")
    (tmp_path / "checkpoint.pt").unlink()
    with pytest.raises(keepsight.InputError, match="weights of another run"):
        trained(data, tmp_path, *TEMPLATE_TASK)


def test_two_processes_give_the_weights_of_one(data, tmp_path):
    # Adam turns a gradient that is zero but for rounding into a whole step, so only the matrices are compared.
    exact = [*TEMPLATE_TASK, "schedule.batch=4", "settings.model.drop_path=0", 'settings.frozen_norms=["head"]']
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    group |= {"ACCELERATE_USE_CPU": "1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, "-m", "keepsight", "train", data / "tiny.toml", *exact, "--data", data]
    runs = [
        subprocess.Popen(
            [*command, "--output", tmp_path / "two"], env=os.environ | group | {"RANK": n, "LOCAL_RANK": n}
        )
        for n in "01"
    ]
    assert [run.wait(300) for run in runs] == [0, 0]
    two, one = load_file(tmp_path / "two/weights/weights.safetensors"), trained(data, tmp_path / "one", *exact)
    half = trained(data, tmp_path / "half", *exact, "schedule.batch=2")
    matrices = [key for key, value in one.items() if value.ndim > 1]
    assert max((two[key] - one[key]).abs().max() for key in matrices) < 5e-5
    assert max((half[key] - one[key]).abs().max() for key in matrices) > 1e-3


def test_validation_is_logged_and_leaves_the_weights_alone(cli, data, tmp_path):
    options = ["--data", data, "--output", tmp_path / "watched", "--validate", data / "videos", "--validate-every", 3]
    outcome = cli("train", data / "tiny.toml", *TEMPLATE_TASK, *options)
    assert re.findall(r"step (\d): validation AUC 0\.\d+", outcome.err) == ["3", "5"]
    logged = EventAccumulator(str(tmp_path / "watched/logs")).Reload()
    assert [event.step for event in logged.Scalars("validation_auc")] == [2, 4]
    watched = load_file(tmp_path / "watched/weights/weights.safetensors")
    torch.testing.assert_close(watched, trained(data, tmp_path / "plain", *TEMPLATE_TASK), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["keepsight-s", "odtrack-b", "stark-st50", "transt-s", "dimp-18", "segmenter"])
def test_a_preview_is_drawn_without_training(cli, data, tmp_path, name):
    sources = 'sources=[{ path = "stills" }, { path = "videos" }]'
    assert cli("train", name, sources, "--preview", "--data", data, "--output", tmp_path).status == 0
    assert [file.name for file in tmp_path.iterdir()] == ["preview.jpg"]
    assert cv2.imread(str(tmp_path / "preview.jpg")).std() > 20


def test_a_recipe_extends_another_but_not_itself(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b'\xef\xbb\xbfextends = "stark-st50"\r\nschedule.steps = 10\r\n')
    recipe = load_recipe(str(tmp_path / "mine.toml"), ["start_from="])
    assert (recipe.schedule.batch, recipe.settings.sampling.templates, recipe.start_from) == (16, 2, None)
    assert [recipe.schedule.factor(step) for step in (7, 8)] == pytest.approx([1, 0.1])
    (tmp_path / "mine.toml").write_text('extends = "mine.toml"')
    with pytest.raises(keepsight.InputError, match="extends itself"):
        load_recipe(str(tmp_path / "mine.toml"))


def test_trained_weights_run_alike_on_both_runtimes(cli, data, tmp_path):
    assert cli("train", data / "tiny.toml", *SIZES, "--data", data, "--output", tmp_path).status == 0
    clip, rows = SyntheticClip(2), {}
    for runtime in ("openvino", "torch"):
        tracker = keepsight.create(weights=tmp_path / "weights", runtime=runtime, precision="float32", follow_score=0)
        assert tracker.method.network.description.startswith(runtime)
        tracker.init(clip.image(0), clip.box(0))
        result = tracker.update(np.roll(clip.image(1), 90, 1))  # too far for registration, so the network gives the box
        rows[runtime] = (*result.box, 100 * result.score)
    assert rows["openvino"] == pytest.approx(rows["torch"], abs=0.01)
    assert rows["torch"][:4] != pytest.approx(clip.box(0), abs=0.1)


@pytest.mark.parametrize("start", sorted({"spawn", "forkserver"} & set(multiprocessing.get_all_start_methods())))
def test_a_worker_that_was_not_forked_draws_the_same_samples(data, start):
    recipe = load_recipe(str(data / "tiny.toml"), SIZES)
    samples = trainer.SeededSamples(find_task(recipe.task)(recipe.settings, trainer._library(recipe, data)).draw, 0)
    (here,) = DataLoader(samples, 6, sampler=range(6))  # first, so that the video has been opened
    (there,) = DataLoader(samples, 6, sampler=range(6), num_workers=1, multiprocessing_context=start)
    torch.testing.assert_close(there, here, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["keepsight-s", "ostrack-256", "transt-s", "atom", "atom-s", "dimp-18", "segmenter"])
def test_every_task_can_be_sent_to_a_worker(library, name):
    recipe = load_recipe(name, ["settings.model.frozen_backbone="] if name in ("atom-s", "transt-s") else [])
    task = find_task(recipe.task)(recipe.settings, library)
    original, copy = (each.preview(np.random.default_rng(0)) for each in (task, pickle.loads(pickle.dumps(task))))
    assert np.array_equal(copy[-1].image, original[-1].image)


def test_a_recipe_file_is_known_by_its_suffix_in_any_case(tmp_path):
    (tmp_path / "MINE.TOML").write_text('extends = "segmenter"')
    assert load_recipe(str(tmp_path / "MINE.TOML")) == load_recipe("segmenter")
