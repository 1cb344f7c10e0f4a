import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.utils.data import default_collate

import keepsight
from keepsight.configs.keepsight import KeepsightConfig
from keepsight.geometry.boxes import Box, iou
from keepsight.geometry.masks import mask_box
from keepsight.geometry.windows import window_around
from keepsight.media.synthetic import SyntheticClip
from keepsight.training import trainer
from keepsight.training.data.library import Library
from keepsight.training.data.scenes import Scene, Staging
from keepsight.training.data.sources import read_subjects
from keepsight.training.recipe import BUILT_IN, load_recipe
from keepsight.training.tasks import Task
from keepsight.training.tasks.keepsight import KeepsightSettings, KeepsightTask
from tests.support.tiny_keepsight import TINY

MODEL = TINY["keepsight-s"]
RECIPE = """
task = "keepsight"
precision = "no"
checkpoint_every = 2
sources = [{ path = "stills" }, { path = "videos" }]
schedule = { steps = 5, batch = 2, rate = 1e-3, backbone_rate = 1e-3, decay_steps = 3 }
"""
SIZES = [f"settings.model.{name}={value}" for name, value in MODEL.items()]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    clip = SyntheticClip(6)
    for folder in ("stills/images", "stills/masks", "videos/one"):
        (root / folder).mkdir(parents=True)
    for index, image in enumerate(clip):
        cv2.imwrite(str(root / f"stills/images/{index}.png"), image[..., ::-1])
        cv2.imwrite(str(root / f"stills/masks/{index}.png"), clip.mask(index) * np.uint8(255))
    clip.write(root / "videos/one/video.mp4")
    np.savetxt(root / "videos/one/groundtruth.txt", [*clip.boxes[:-1], (0, 0, 0, 0)], "%.2f", ",")
    (root / "tiny.toml").write_text(RECIPE)
    return root


@pytest.fixture(scope="module")
def library(data):
    return Library([(read_subjects(data / "stills"), 1.0)])


@pytest.mark.parametrize("name", sorted(file.stem for file in BUILT_IN.glob("*.toml")))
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


def test_frames_without_a_box_are_skipped_and_counted(data, caplog):
    (subject,) = read_subjects(data / "videos")
    assert len(subject.sightings) == 5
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


def test_an_interrupted_run_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    recipe = load_recipe(str(data / "tiny.toml"), SIZES)
    monkeypatch.setattr(KeepsightTask, "save", Task.save)
    unbroken = load_file(trainer.train(recipe, data, tmp_path / "unbroken") / "weights.safetensors")
    draw, drawn = KeepsightTask.draw, []

    def draw_until_interrupted(task, rng):
        drawn.append(rng)
        if len(drawn) == 7:
            raise KeyboardInterrupt
        return draw(task, rng)

    monkeypatch.setattr(KeepsightTask, "draw", draw_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        trainer.train(recipe, data, tmp_path / "broken")
    resumed = load_file(trainer.train(recipe, data, tmp_path / "broken") / "weights.safetensors")
    assert len(drawn) == 7 + 6  # steps 0 and 1 were not taken again
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    with pytest.raises(keepsight.InputError, match="another seed"):
        trainer.train(load_recipe(str(data / "tiny.toml"), [*SIZES, "seed=1"]), data, tmp_path / "broken")


def test_trained_weights_run_alike_on_both_runtimes(cli, data, tmp_path):
    assert cli("train", data / "tiny.toml", *SIZES, "--data", data, "--output", tmp_path).status == 0
    clip, boxes = SyntheticClip(2), {}
    for runtime in ("openvino", "torch"):
        tracker = keepsight.create(weights=tmp_path / "weights", runtime=runtime, precision="float32", visible_score=0)
        assert tracker.method.network.description.startswith(runtime)
        tracker.init(clip.image(0), clip.box(0))
        boxes[runtime] = tracker.update(clip.image(1)).box
    assert boxes["openvino"] == pytest.approx(boxes["torch"], abs=0.01)
    assert boxes["torch"] != clip.box(0)
