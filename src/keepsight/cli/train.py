"""`keepsight train`."""

from pathlib import Path

import click

from keepsight.cli.options import EXISTING
from keepsight.extras import require_extra
from keepsight.formats.destinations import check_destinations
from keepsight.formats.drafts import write_whole
from keepsight.media.images import jpeg_bytes

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("recipe")
@click.argument("overrides", nargs=-1)
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="The same as one of OVERRIDES.")
@click.option("--data", required=True, type=_FOLDER, help="The folder that holds the recipe's sources.")
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), help="Default: runs/RECIPE.")
@click.option("--validate", type=EXISTING, help="Sequences to track and score as training goes on.")
@click.option("--validate-every", type=click.IntRange(min=1), default=1000, show_default=True, help="In steps.")
@click.option("--preview", is_flag=True, help="Do not train; draw a sheet of samples as preview.jpg in the output.")
def train(
    recipe: str,
    overrides: tuple[str, ...],
    settings: tuple[str, ...],
    data: Path,
    output: Path | None,
    validate: Path | None,
    validate_every: int,
    preview: bool,
) -> None:
    """Train by RECIPE, a built-in name or a .toml file, with OVERRIDES such as schedule.steps=100.

    The same command resumes an interrupted run.
    """
    require_extra("torch", "training")
    from keepsight.training import trainer
    from keepsight.training.recipe import load_recipe

    loaded, run = load_recipe(recipe, overrides + settings), output or Path("runs", Path(recipe).stem)
    check_destinations([], inputs=[], overwrite=False, folders=[run])
    if preview:
        sheet = trainer.preview(loaded, data)
        write_whole(run / "preview.jpg", jpeg_bytes(sheet))
        click.echo(f"samples are in {run / 'preview.jpg'}")
    else:
        validation = None if validate is None else trainer.Validation.read(validate, validate_every)
        click.echo(f"weights are in {trainer.train(loaded, data, run, validation)}")
