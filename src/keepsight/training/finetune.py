"""Adapting the default tracker to a user's footage."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from keepsight import datasets
from keepsight.errors import InputError
from keepsight.formats.destinations import check_destinations
from keepsight.loading import create, exported_settings, weights_path
from keepsight.methods.registry import DEFAULT_TRACKER, find_entry
from keepsight.training.data.library import Library
from keepsight.training.data.sources import read_sequences, sequence_subject
from keepsight.training.recipe import Source, load_recipe
from keepsight.training.trainer import train_on
from keepsight.training.validation import Stretch, success_auc
from keepsight.weights.exports import weights_file

HELD_OUT = 4  # one sequence in so many or, where there are fewer, this part of each
MAX_PICTURES = 600  # longer footage is thinned to about this many, which stay in memory


class Outcome(NamedTuple):
    weights: Path
    held_out: list[Stretch]
    before: float  # success AUC on the held-out footage
    after: float


def finetune(data: Path, run: Path, *, steps: int | None = None, weights: Path | None = None) -> Outcome:
    """Train from `weights`, or the shipped ones, on most of the sequences in `data`. Resumes the run in `run`."""
    entry = find_entry(DEFAULT_TRACKER)
    start = weights_path(entry, weights)
    check_destinations([], inputs=[start, weights_file(start).parent], overwrite=False, folders=[run / "weights"])
    learnt, held_out = split_footage(read_sequences(data, training=True))
    thinning = math.ceil(sum(len(frames) for _, frames in learnt) / MAX_PICTURES)
    subjects = [sequence_subject(sequence, frames[::thinning]) for sequence, frames in learnt]
    subjects = [subject for subject in subjects if subject.annotations]
    if not subjects or not held_out:
        raise InputError(f"{data} has too few frames with a box to train on some and hold out others")

    overrides = [f"settings.model.{name}={value!r}" for name, value in exported_settings(entry, start).items()]
    overrides += [] if steps is None else [f"schedule.steps={steps}", f"schedule.decay_steps={steps}"]
    recipe = replace(load_recipe("finetune", overrides), sources=(Source(str(data.resolve())),), start_from=str(start))
    before = success_auc(create(DEFAULT_TRACKER, weights=start), held_out)
    tuned = train_on(recipe, Library([(subjects, 1.0)]), run)
    return Outcome(tuned, held_out, before, success_auc(create(weights=tuned), held_out))


def split_footage(sequences: Sequence[datasets.Sequence]) -> tuple[list[Stretch], list[Stretch]]:
    """The frames to train on and those to judge by. Targets in the same footage fall on the same side."""
    footage = list(dict.fromkeys(sequence.frames for sequence in sequences))
    if len(footage) >= HELD_OUT:
        unseen = set(footage[HELD_OUT - 1 :: HELD_OUT])
        borders = [0 if sequence.frames in unseen else len(sequence) for sequence in sequences]
    else:
        borders = [len(sequence) - len(sequence) // HELD_OUT for sequence in sequences]
    pairs = list(zip(sequences, borders, strict=True))
    learnt = [Stretch(sequence, range(border)) for sequence, border in pairs if border]
    return learnt, [stretch for pair in pairs if (stretch := Stretch.starting(*pair))]
