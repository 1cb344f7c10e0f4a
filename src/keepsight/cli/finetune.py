"""`keepsight finetune`."""

from pathlib import Path

import click

from keepsight.extras import require_extra


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), default="runs/finetune", show_default=True)
@click.option("--steps", type=click.IntRange(min=1), help="Default: 200.")
@click.option("--weights", type=click.Path(path_type=Path), help="Start from these, not from the shipped weights.")
def finetune(data: Path, output: Path, steps: int | None, weights: Path | None) -> None:
    """Adapt the default tracker to DATA: folders that each hold a video or frames, and one box file.

    A quarter of the footage is held out, and tracked before and after. The same command resumes an interrupted run.
    """
    require_extra("torch", "fine-tuning")
    from keepsight.training.finetune import finetune

    outcome = finetune(data, output, steps=steps, weights=weights)
    for sequence, frames in outcome.held_out:
        click.echo(f"held out: {sequence.name}, frames {frames[0]} to {frames[-1]}")
    click.echo(f"success AUC on them: {outcome.before:.3f} before, {outcome.after:.3f} after")
    if outcome.after <= outcome.before:
        click.echo("that is no gain, so keep to the weights you had, or add footage")
    click.echo(f"to use the new weights: keepsight track VIDEO --box X,Y,W,H --weights {outcome.weights}")
