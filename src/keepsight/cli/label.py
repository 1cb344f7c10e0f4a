"""`keepsight label`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from keepsight.cli.options import EXISTING, overwrite_option, parse_settings
from keepsight.errors import KeepsightError
from keepsight.extras import require_extra


@click.command()
@click.argument("folder", type=EXISTING)
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), default="labels", show_default=True)
@click.option("--seeds", type=EXISTING, help="A table of objects to follow, with the columns video,frame,x,y,w,h.")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", callback=parse_settings, help="Like objects=8.")
@click.option("--weights", type=EXISTING, help="A folder with a SAM 2.1 model, in place of the download.")
@click.option("--device", default="cpu", show_default=True, help="cpu, or a PyTorch device such as cuda.")
@click.option("--precision", help="float32, bfloat16 or float16. Default: bfloat16 where the processor has it.")
@click.option("--workers", type=click.IntRange(min=1), default=1, help="Processes to run, all on the one device.")
@overwrite_option
def label(folder: Path, output: Path, settings: dict[str, Any], device: str, workers: int, **options: Any) -> None:
    """Turn the videos in FOLDER into model-labelled tracks to train on, with SAM 2.1.

    It finds objects, follows them, and keeps what it can follow back again. The same command resumes a run.
    """
    require_extra("sam", "labelling")
    from keepsight.configs.validation import validated
    from keepsight.labelling.folder import SHEET_SUFFIX, Labeller, plan_labelling
    from keepsight.labelling.settings import LabelSettings
    from keepsight.parallel.processes import run_in_processes
    from keepsight.progress import say

    plan = plan_labelling(folder, output, validated(LabelSettings, settings), **options)
    jobs = [job for job in plan.jobs if plan.afresh or not job.done]
    workers = min(workers, len(jobs))
    labeller = Labeller(device)
    if jobs:
        labeller.load(jobs[0])  # a wrong model or device is refused before anything is replaced
    if workers > 1:
        labeller = Labeller(device)  # frees the model, as each worker loads its own
        outcomes = run_in_processes(Labeller, [replace(job, alone=False) for job in jobs], [device] * workers)
    else:
        outcomes = (labeller(job) for job in jobs)
    failures = 0
    with plan.writing():
        for count, outcome in enumerate(outcomes, len(plan.jobs) - len(jobs) + 1):
            summary = f"{outcome.video}: {outcome.tracks} tracks, {outcome.boxes} boxes"
            say(f"[{count}/{len(plan.jobs)}] {outcome.failure or summary}")
            failures += outcome.failure is not None
    click.echo(f"{output} has model-labelled tracks for {len(plan.jobs) - failures} of {len(plan.jobs)} videos")
    if failures:
        raise KeepsightError(f"{failures} of the videos could not be read")
    click.echo(f"look at the *{SHEET_SUFFIX} pictures there; then, to train on them: keepsight finetune {output}")
