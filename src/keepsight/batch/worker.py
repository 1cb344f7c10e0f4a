"""Tracking one video of a batch, wherever its worker is."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from keepsight.batch.jobs import Job
from keepsight.errors import DamagedFramesError, is_full_disk, one_line
from keepsight.loading import create, weights_path
from keepsight.media.footage import Footage
from keepsight.methods.registry import find_entry
from keepsight.progress import progress
from keepsight.tracker import Tracker
from keepsight.tracks.guided import GuidedRun
from keepsight.tracks.keyframes import gather_guidance
from keepsight.tracks.recording import Outputs, recording
from keepsight.tracks.refined import refined
from keepsight.weights.digests import weights_digest


@dataclass(frozen=True)
class Settings:
    """What all videos share."""

    tracker: dict[str, Any]  # the arguments of `create`, but for the device
    fps: float | None = None
    both_ways: bool = False
    refine: bool = False
    rotated: bool = False

    def identity(self) -> dict[str, Any]:
        """What the user chose, as far as it changes the boxes. Weights count by their content."""
        tracker = {name: value for name, value in self.tracker.items() if name != "threads" and value is not None}
        if weights := tracker.get("weights"):
            tracker["weights"] = weights_digest(weights_path(find_entry(tracker["name"]), weights))
        return vars(self) | {"tracker": tracker}


class Task(NamedTuple):
    job: Job
    settings: Settings
    csv: Path | None  # to write or to go on in; None if the worker may not have this machine's disk
    bar: bool  # it has the terminal to itself


class Outcome(NamedTuple):
    name: str
    error: str | None = None
    complete: bool = True  # a video with damaged frames has an error, and yet a row for every frame
    rows: bytes | None = None  # the CSV, for a task without a file


class Worker:
    """Keeps its tracker loaded. Failing to load it ends the batch; failing on a video does not."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._loaded: tuple[Settings, Tracker] | None = None
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # a damaged image gets our one line only

    def __call__(self, task: Task) -> Outcome:
        if self._loaded is None or self._loaded[0] != task.settings:
            self._loaded = task.settings, create(device=self._device, **task.settings.tracker)
        if task.csv:
            return _try(task, task.csv, self._loaded[1])
        with tempfile.TemporaryDirectory() as folder:
            outcome = _try(task, csv := Path(folder, "track.csv"), self._loaded[1])
            return outcome._replace(rows=csv.read_bytes() if csv.exists() else None)


def _try(task: Task, csv: Path, tracker: Tracker) -> Outcome:
    try:
        _track(task, csv, tracker)
    except Exception as error:
        if is_full_disk(error):  # the other videos would fare no better
            raise
        return Outcome(task.job.name, one_line(error), complete=isinstance(error, DamagedFramesError))
    return Outcome(task.job.name)


def _track(task: Task, csv: Path, tracker: Tracker) -> None:
    job, settings = task.job, task.settings
    outputs = Outputs(csv, rotated=settings.rotated, resume=True)
    with Footage(job.video, settings.fps) as footage:
        guides = gather_guidance(footage, {}, job.boxes, job.table, both_ways=settings.both_ways)
        run = GuidedRun(footage, guides)
        if csv.exists():
            run.resume(outputs)
        with closing(run.steps(tracker)) as tracked, recording(outputs, run.playback) as write:
            steps = progress(tracked, run.length, job.name, bar=task.bar)
            for step in refined(steps, footage, guides, tracker, images=False) if settings.refine else steps:
                write(step)
