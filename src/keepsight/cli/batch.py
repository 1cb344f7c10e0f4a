"""`keepsight batch`."""

import time
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from keepsight.batch.folder import TrackFile
from keepsight.batch.jobs import read_jobs
from keepsight.batch.worker import Settings, Task, Worker
from keepsight.cli.options import (
    PATH,
    refine_option,
    tracker_arguments,
    tracker_options,
)
from keepsight.cli.sources import box_format_option, fps_option
from keepsight.errors import InputError, KeepsightError
from keepsight.formats.box_text import BoxFormat
from keepsight.formats.destinations import check_destinations
from keepsight.parallel.cluster import run_on_ray
from keepsight.parallel.processes import run_here, run_in_processes, usable_cores
from keepsight.progress import progress, say

_DEFAULT_WORKERS = 4  # at most, since each holds a network and some frames


@click.command()
@click.argument("jobs", type=PATH)
@click.option("--output", "-o", required=True, type=PATH, metavar="DIR", help="Gets a CSV for each video.")
@click.option("--workers", type=click.IntRange(1, 1024), help="Videos at a time. Default: one a core, up to 4.")
@click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster: auto, or host:port.")
@box_format_option
@click.option("--both-ways", is_flag=True, help="Also track backwards from each target's first box, to frame 0.")
@refine_option
@fps_option
@click.option("--rotated", is_flag=True, help="Add the corners of a rotated box to the CSVs.")
@click.option("--overwrite", is_flag=True, help="Replace tracks that were made from another video, box or setting.")
@tracker_options
def batch(
    jobs: Path,
    output: Path,
    workers: int | None,
    ray: str | None,
    box_format: BoxFormat,
    both_ways: bool,
    refine: bool,
    fps: float | None,
    rotated: bool,
    overwrite: bool,
    **options: Any,
) -> None:
    """Track many videos. Running it again does only what is left.

    JOBS is a table with a row for each target: video,x,y,w,h and perhaps frame and label. The videos' paths start from
    the table's folder.
    """
    began, listed = time.perf_counter(), read_jobs(jobs, box_format)
    check_destinations([], inputs=[job.video for job in listed], overwrite=False, folders=[output])
    options["weights"] = options["weights"] and options["weights"].absolute()
    arguments = tracker_arguments(**options, masks=rotated)
    device = arguments.pop("device")
    shared = Settings(arguments, fps, both_ways, refine, rotated)
    left, failed, made_with = {}, 0, shared.identity()
    for job in listed:
        try:
            if (file := TrackFile(output, job, made_with)).prepare(overwrite=overwrite):
                left[job.name] = file
        except InputError as error:
            failed += 1
            say(f"{job.name}: failed: {error}")
    if earlier := len(listed) - len(left) - failed:
        say(f"{earlier} of {len(listed)} videos are done already")

    count = min(workers or (min(usable_cores(), _DEFAULT_WORKERS) if device == "cpu" else 1), len(left))
    # The largest go first, so that workers finish together.
    files = sorted(left.values(), key=lambda file: -file.size)
    tasks = [Task(file.job, shared, None if ray else file.partial, bar=count == 1) for file in files]
    if ray and tasks:
        outcomes = progress(run_on_ray(Worker, tasks, ray, device, workers), len(tasks), "tracked", unit="video")
    else:
        outcomes = run_in_processes(Worker, tasks, [device] * count) if count > 1 else run_here(Worker, tasks, device)
    with closing(outcomes):
        for number, outcome in enumerate(outcomes, 1):
            (file := left[outcome.name]).finish(outcome)
            failed += outcome.error is not None
            result = f"failed: {outcome.error}" if outcome.error else f"wrote {file.path}"
            if outcome.error and (kept := file.path if outcome.complete else file.partial).exists():
                result += f"; its rows are in {kept}"
            say(f"[{number}/{len(tasks)}] {outcome.name}: {result}")
    if failed:
        raise KeepsightError(f"{failed} of {len(listed)} videos failed")
    say(f"tracked {len(tasks)} video{'s' * (len(tasks) != 1)} in {time.perf_counter() - began:.1f} s")
