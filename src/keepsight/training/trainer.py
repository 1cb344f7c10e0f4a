"""The training loop, with checkpoints from which it resumes as the unbroken run would go on."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from numpy.random import Generator
from torch import nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from keepsight.errors import InputError, KeepsightError
from keepsight.models.base import Model
from keepsight.training.data.library import Library
from keepsight.training.data.sources import read_subjects
from keepsight.training.recipe import Recipe, Schedule
from keepsight.training.tasks import Task, find_task
from keepsight.weights.checkpoints import load_weights
from keepsight.weights.exports import weights_file

CHECKPOINT_VERSION = 1


class SeededSamples(Dataset[Any]):
    """Sample n depends on the seed and n alone, so a resumed or distributed run sees the same ones."""

    def __init__(self, draw: Callable[[Generator], Any], seed: int) -> None:
        self._draw, self._seed = draw, seed

    def __getitem__(self, index: int) -> Any:
        return self._draw(np.random.default_rng([self._seed, index]))


def train(recipe: Recipe[Any], data: Path, run: Path) -> Path:
    """Train by `recipe` on sources under `data`, resuming the run in `run`. Returns the folder of the weights."""
    library = Library([(read_subjects(data / source.path), source.weight) for source in recipe.sources])
    task = find_task(recipe.task)(recipe.settings, library)
    torch.manual_seed(recipe.seed)
    model = task.build_model()
    if recipe.start_from is not None:
        load_weights(model, weights_file(Path(recipe.start_from)))
    accelerator = Accelerator(mixed_precision=recipe.precision, log_with="tensorboard", project_dir=str(run))
    _fit(task, model, recipe, accelerator, run / "checkpoint.pt")
    weights = run / "weights"
    if accelerator.is_main_process:
        weights.mkdir(exist_ok=True)
        task.save(model.cpu().eval(), weights)
    accelerator.end_training()
    return weights


def make_optimiser(model: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            rate = schedule.backbone_rate if name.startswith("backbone.") else schedule.rate
            groups.setdefault((rate, schedule.weight_decay if parameter.ndim > 1 else 0.0), []).append(parameter)
    settings = [{"params": p, "peak_rate": rate, "weight_decay": decay} for (rate, decay), p in groups.items()]
    return torch.optim.AdamW(settings, betas=(0.9, 0.99), fused=True)


def _fit(task: Task[Any], model: Model, recipe: Recipe[Any], accelerator: Accelerator, checkpoint: Path) -> None:
    schedule, processes = recipe.schedule, accelerator.num_processes
    if schedule.batch % processes:
        raise InputError(f"a batch of {schedule.batch} cannot be split among {processes} processes")
    objective, optimiser = accelerator.prepare(task.objective(model), make_optimiser(model, schedule))
    parts = {"model": model, "optimiser": optimiser} | ({"scaler": accelerator.scaler} if accelerator.scaler else {})
    start = _restore(checkpoint, recipe, parts) if checkpoint.exists() else 0
    accelerator.init_trackers("logs")
    indices = range(start * schedule.batch + accelerator.process_index, schedule.steps * schedule.batch, processes)
    samples = SeededSamples(task.draw, recipe.seed)
    loader = DataLoader(samples, schedule.batch // processes, sampler=indices, num_workers=recipe.workers)
    progress = tqdm(loader, initial=start, total=schedule.steps, mininterval=5, disable=not accelerator.is_main_process)
    means: dict[str, float] = {}
    finished = time.perf_counter()
    for step, batch in enumerate(progress, start):
        waited = time.perf_counter() - finished
        torch.manual_seed(int(np.random.default_rng([recipe.seed, step, accelerator.process_index]).integers(2**63)))
        for group in optimiser.param_groups:
            group["lr"] = group["peak_rate"] * schedule.factor(step)
        terms = objective(send_to_device(batch, accelerator.device))
        if not terms["loss"].isfinite():
            raise KeepsightError(f"the loss is not finite at step {step}; try a lower rate")
        accelerator.backward(terms["loss"])
        accelerator.clip_grad_norm_(model.parameters(), schedule.clip_norm)
        optimiser.step()
        optimiser.zero_grad()

        values = {name: value.item() for name, value in terms.items()}
        values["data_wait"] = waited / (time.perf_counter() - finished)
        accelerator.log(values, step)
        weight = max(0.01, 1 / (step - start + 1))
        means = {name: (1 - weight) * means.get(name, 0.0) + weight * value for name, value in values.items()}
        progress.set_postfix(means, refresh=False)
        if accelerator.is_main_process and ((step + 1) % recipe.checkpoint_every == 0 or step + 1 == schedule.steps):
            _store(checkpoint, recipe, parts, step + 1)
        finished = time.perf_counter()


def _identity(recipe: Recipe[Any]) -> dict[str, Any]:
    """All of a recipe that bears on the weights."""
    return {key: value for key, value in asdict(recipe).items() if key not in ("workers", "checkpoint_every")}


def _store(checkpoint: Path, recipe: Recipe[Any], parts: dict[str, Any], step: int) -> None:
    states = {name: part.state_dict() for name, part in parts.items()}
    unfinished = checkpoint.with_suffix(".part")
    torch.save({"version": CHECKPOINT_VERSION, "recipe": _identity(recipe), "step": step, **states}, unfinished)
    unfinished.replace(checkpoint)


def _restore(checkpoint: Path, recipe: Recipe[Any], parts: dict[str, Any]) -> int:
    saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if saved.get("version") != CHECKPOINT_VERSION:
        raise InputError(f"{checkpoint} is not a checkpoint that this version of keepsight can resume")
    if changed := [key for key, value in _identity(recipe).items() if saved["recipe"].get(key) != value]:
        raise InputError(f"{checkpoint} is from a recipe with another {changed[0]}; choose another --output")
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    return saved["step"]
