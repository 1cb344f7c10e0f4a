"""The training loop, with checkpoints from which it resumes as the unbroken run would go on."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from numpy.random import Generator
from timm.optim import Muon
from torch import nn
from torch.utils.data import DataLoader, Dataset

from keepsight.arrays import Image
from keepsight.errors import InputError, KeepsightError
from keepsight.formats.drafts import Drafts
from keepsight.methods.registry import find_entry
from keepsight.nn.model import Model
from keepsight.progress import progress, say
from keepsight.training.checkpoint import Checkpoint
from keepsight.training.data.instances import Subject
from keepsight.training.data.library import Library
from keepsight.training.data.sources import read_sequences, read_subjects
from keepsight.training.preview import draw_sheet
from keepsight.training.recipe import Recipe, Schedule, Source
from keepsight.training.task import Task, find_task
from keepsight.training.validation import Stretch, success_auc, tracker_of
from keepsight.weights.exports import WEIGHTS_FILE, weights_file

PREVIEWED_SAMPLES = 16


class SeededSamples(Dataset[Any]):
    """Sample n depends on the seed and n alone, so a resumed or distributed run sees the same ones."""

    def __init__(self, draw: Callable[[Generator], Any], seed: int) -> None:
        self._draw, self._seed = draw, seed

    def __getitem__(self, index: int) -> Any:
        return self._draw(np.random.default_rng([self._seed, index]))


class Validation(NamedTuple):
    stretches: list[Stretch]
    every: int  # steps

    @classmethod
    def read(cls, root: Path, every: int) -> Self:
        stretches = [
            stretch for sequence in read_sequences(root, training=False) if (stretch := Stretch.starting(sequence))
        ]
        if not stretches:
            raise InputError(f"{root} has no sequence with truth after its first frame")
        return cls(stretches, every)


def train(recipe: Recipe[Any], data: Path, run: Path, validation: Validation | None = None) -> Path:
    """Train by `recipe` on sources under `data`, resuming the run in `run`. Returns the folder of the weights."""
    return train_on(recipe, _library(recipe, data), run, validation)


def preview(recipe: Recipe[Any], data: Path) -> Image:
    """A sheet of samples like those that `train` would see."""
    samples = SeededSamples(find_task(recipe.task)(recipe.settings, _library(recipe, data)).preview, recipe.seed)
    return draw_sheet([samples[index] for index in range(PREVIEWED_SAMPLES)])


def train_on(
    recipe: Recipe[Any], library: Library, run: Path, validation: Validation | None = None, output: Path | None = None
) -> Path:
    """With `output`, the weights go there, and it is for the caller to fill the run's own folder of weights."""
    checkpoint, weights = Checkpoint(run / "checkpoint.pt", recipe), output or run / "weights"
    for folder in (weights, run / "weights"):
        if (folder / WEIGHTS_FILE).exists() and not checkpoint.path.exists():
            raise InputError(f"{folder} holds the weights of another run; choose another --output")
    task = find_task(recipe.task)(recipe.settings, library)
    if validation is not None and task.tracker is None:
        raise InputError(f"the task {recipe.task} trains no tracker, so it cannot be validated by tracking")
    torch.manual_seed(recipe.seed)
    model = task.build_model()
    if recipe.start_from is not None:
        if not Path(recipe.start_from).exists():
            raise InputError(f"{recipe.start_from}: no such weights; train the stage before, or set start_from")
        model.fill(weights_file(Path(recipe.start_from)), task.tracker and find_entry(task.tracker).key_map)
    if recipe.preload:
        library.preload()
    accelerator = Accelerator(mixed_precision=recipe.precision, log_with="tensorboard", project_dir=str(run))
    try:
        _fit(task, model, recipe, accelerator, checkpoint, validation)
        if accelerator.is_main_process:
            with Drafts() as drafts:
                task.save(model.cpu().eval(), drafts.folder(weights))
    except (KeyboardInterrupt, OSError, RuntimeError) as error:
        if checkpoint.path.exists():
            error.add_note(f"the same command resumes from {checkpoint.path}")
        raise
    accelerator.end_training()
    return weights


def _library(recipe: Recipe[Any], data: Path) -> Library:
    def subjects(source: Source) -> list[Subject]:
        return [replace(subject, edge_weight=source.edge_weight) for subject in read_subjects(data / source.path)]

    return Library([(subjects(source), source.weight) for source in recipe.sources])


def make_optimiser(model: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((schedule.rate_of(name), decay), []).append(parameter)
    settings = [{"params": p, "peak_rate": rate, "weight_decay": decay} for (rate, decay), p in groups.items()]
    if schedule.optimiser == "muon":
        return Muon(settings, betas=schedule.betas, nesterov=True)
    return torch.optim.AdamW(settings, betas=schedule.betas, fused=True)


def _fit(
    task: Task[Any],
    model: Model,
    recipe: Recipe[Any],
    accelerator: Accelerator,
    checkpoint: Checkpoint,
    validation: Validation | None,
) -> None:
    schedule, processes = recipe.schedule, accelerator.num_processes
    if schedule.batch % processes:
        raise InputError(f"a batch of {schedule.batch} cannot be split among {processes} processes")
    objective, optimiser = accelerator.prepare(task.objective(model), make_optimiser(model, schedule))
    parts = {"model": model, "optimiser": optimiser} | ({"scaler": accelerator.scaler} if accelerator.scaler else {})
    start = checkpoint.restore(parts)
    accelerator.init_trackers("logs")
    indices = range(start * schedule.batch + accelerator.process_index, schedule.steps * schedule.batch, processes)
    samples = SeededSamples(task.draw, recipe.seed)
    loader = DataLoader(samples, schedule.batch // processes, sampler=indices, num_workers=recipe.workers)
    means: dict[str, float] = {}

    def losses() -> str:
        return ", ".join(f"{name}={mean:.3g}" for name, mean in means.items())

    batches = progress(loader, schedule.steps, "trained", unit="step", done=start, note=losses)
    finished = time.perf_counter()
    for step, batch in enumerate(batches if accelerator.is_main_process else loader, start):
        waited = time.perf_counter() - finished
        torch.manual_seed(int(np.random.default_rng([recipe.seed, step, accelerator.process_index]).integers(2**63)))
        task.progress = step / schedule.steps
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
        if accelerator.is_main_process and _is_due(step, recipe.checkpoint_every, schedule):
            checkpoint.store(parts, step + 1)
        if accelerator.is_main_process and validation and task.tracker and _is_due(step, validation.every, schedule):
            auc = success_auc(tracker_of(task.tracker, model), validation.stretches)
            accelerator.log({"validation_auc": auc}, step)
            say(f"step {step + 1}: validation AUC {auc:.3f}")
        finished = time.perf_counter()


def _is_due(step: int, every: int, schedule: Schedule) -> bool:
    return (step + 1) % every == 0 or step + 1 == schedule.steps
