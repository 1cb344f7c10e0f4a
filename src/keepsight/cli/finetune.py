"""`keepsight finetune`."""

from pathlib import Path

import click

from keepsight.extras import require_extra


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), default="runs/finetune", show_default=True)
@click.option("--steps", type=click.IntRange(min=1), help="Default: 200.")
@click.option("--weights", type=click.Path(path_type=Path), help="Start from these, not from the shipped weights.")
@click.option("--tracker", help="keepsight-s or keepsight-n. Default: the one that --weights is for, or keepsight-s.")
def finetune(data: Path, output: Path, steps: int | None, weights: Path | None, tracker: str | None) -> None:
    """Adapt our own tracker to DATA: folders that each hold a video or frames, and one box file.

    A quarter of the footage is held out, and tracked before and after. The weights that score better there are kept.
    The same command resumes an interrupted run.
    """
    for extra in ("torch", "onnx"):  # the first brings the second, unless it was installed piece by piece
        require_extra(extra, "fine-tuning")
    from keepsight.training.finetune import finetune

    outcome = finetune(data, output, tracker=tracker, steps=steps, weights=weights)
    for sequence, frames in outcome.held_out:
        click.echo(f"held out: {sequence.name}, frames {frames[0]} to {frames[-1]}")
    click.echo(f"success AUC on them, from several starts: {outcome.before:.3f} before, {outcome.after:.3f} after")
    if outcome.after <= outcome.before:
        click.echo(f"that is no gain, so the old weights are kept; the tuned ones are in {outcome.tuned}")
    click.echo(f"to use the result: keepsight track VIDEO --box X,Y,W,H --weights {outcome.weights}")
