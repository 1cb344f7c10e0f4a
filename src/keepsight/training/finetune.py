"""Adapting our own trackers to a user's footage."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from keepsight import datasets
from keepsight.errors import InputError
from keepsight.evaluation.protocols.multistart import spread_runs
from keepsight.export.calibration import Clip, add_int8
from keepsight.export.folder import export_tracker
from keepsight.formats.destinations import check_destinations
from keepsight.formats.drafts import Drafts
from keepsight.loading import configured, create, exported_settings, tracker_for, weights_path
from keepsight.methods.entry import Entry
from keepsight.methods.registry import DEFAULT_TRACKER, TRACKERS, find_entry
from keepsight.progress import progress
from keepsight.training.data.instances import Subject
from keepsight.training.data.library import Library
from keepsight.training.data.sources import read_sequences, sequence_subject
from keepsight.training.recipe import Source, load_recipe
from keepsight.training.trainer import train_on
from keepsight.training.validation import Stretch, success_auc
from keepsight.weights.exports import Manifest, is_export, weights_file

HELD_OUT = 4  # one sequence in so many or, where there are fewer, this part of each
MAX_JUDGED = 12  # held-out tracks
MAX_PICTURES = 600  # longer footage is thinned to about this many, which stay in memory
CALIBRATION_CLIPS, CALIBRATION_FRAMES = 16, 14  # of each, which is long enough to renew a template

Item = TypeVar("Item")


class Outcome(NamedTuple):
    weights: Path  # the better of the two
    tuned: Path
    held_out: list[Stretch]
    before: float  # success AUC on the held-out footage, from several starts
    after: float


def finetune(
    data: Path, run: Path, *, tracker: str | None = None, steps: int | None = None, weights: Path | None = None
) -> Outcome:
    """Train from `weights`, or the shipped ones, on most of the sequences in `data`. Resumes the run in `run`."""
    entry, model = find_entry(tracker or tracker_for(weights)), find_entry(DEFAULT_TRACKER).model
    if entry.model != model:
        ours = " and ".join(name for name, each in TRACKERS.items() if each.model == model)
        raise InputError(f"finetune adapts {ours}; for {entry.name}, use keepsight train with start_from")
    start, tuned, chosen = weights_path(entry, weights), run / "tuned", run / "weights"
    check_destinations([], inputs=[start, weights_file(start).parent], overwrite=False, folders=[chosen, tuned])
    learnt, held_out = split_footage(read_sequences(data, training=True))
    subjects, clips, held_out = thinned_subjects(learnt), calibration_clips(learnt), _spread(held_out, MAX_JUDGED)
    if not subjects or not clips or not held_out:
        raise InputError(f"{data} has too few frames with a box to train on some and hold out others")

    settings = exported_settings(entry, start)
    overrides = [f"settings.model.{name}={value!r}" for name, value in settings.items()]
    overrides += [] if entry.name == DEFAULT_TRACKER else [f"settings.tracker={entry.name}"]
    overrides += [] if steps is None else [f"schedule.steps={steps}", f"schedule.decay_steps={steps}"]
    recipe = replace(load_recipe("finetune", overrides), sources=(Source(str(data.resolve())),), start_from=str(start))
    before = multistart_auc(entry.name, start, held_out)
    train_on(recipe, Library([(subjects, 1.0)]), run, output=tuned)
    add_int8(tuned, entry, configured(entry, settings), clips)
    manifest = Manifest.read(tuned)
    replace(manifest, config=manifest.config | settings, default_precision="int8").write(tuned)
    after = multistart_auc(entry.name, tuned, held_out)
    _copy_weights(entry, tuned if after > before else start, chosen)
    return Outcome(chosen, tuned, held_out, before, after)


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


def thinned_subjects(learnt: Sequence[Stretch]) -> list[Subject]:
    """The tracks of one video share its pictures, and are each other's look-alikes."""
    videos: dict[object, list[Stretch]] = {}
    for stretch in learnt:
        videos.setdefault(stretch.sequence.frames, []).append(stretch)
    thinning = math.ceil(sum(len(tracks[0].frames) for tracks in videos.values()) / MAX_PICTURES)
    subjects = (
        sequence_subject(sequence, frames[::thinning], [track.sequence for track in tracks])
        for tracks in videos.values()
        for sequence, frames in tracks
    )
    return [subject for subject in subjects if subject.annotations]


def calibration_clips(learnt: Sequence[Stretch]) -> list[Clip]:
    """Short runs from all over the training part."""
    starts = [
        (sequence, frames[place:][:CALIBRATION_FRAMES])
        for sequence, frames in learnt
        for place in np.flatnonzero(sequence.visible[frames[:-1]])[:: CALIBRATION_FRAMES // 2].tolist()
    ]
    chosen = _spread(starts, CALIBRATION_CLIPS)
    return [Clip(sequence.frames.read(frames), sequence.boxes[frames[0]]) for sequence, frames in chosen]


def multistart_auc(name: str, weights: Path, stretches: Sequence[Stretch]) -> float:
    """As users will run these weights, from the starts of the `multistart` protocol within each stretch."""
    tracker, scores = create(name, weights=weights), []
    for sequence, frames in progress(stretches, len(stretches), "judged on", unit="track"):
        runs = [run for run in dict.fromkeys(spread_runs(sequence, frames)) if sequence.visible[run[1:]].any()]
        scores.append(success_auc(tracker, [Stretch(sequence, run) for run in runs or [frames]]))
    return float(np.mean(scores))


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def _copy_weights(entry: Entry, source: Path, folder: Path) -> None:
    if not is_export(source):
        export_tracker(entry, source, folder, {}, overwrite=True)
        return
    with Drafts() as drafts:
        draft = drafts.folder(folder, Manifest.read(folder).files(folder) if is_export(folder) else [])
        for path in filter(Path.exists, Manifest.read(source).files(source)):
            shutil.copyfile(path, draft / path.name)
