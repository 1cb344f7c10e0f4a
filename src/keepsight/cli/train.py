"""`keepsight train`."""

from pathlib import Path

import click

from keepsight.extras import require_extra


@click.command()
@click.argument("recipe")
@click.argument("overrides", nargs=-1)
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds the recipe's sources.",
)
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), help="Default: runs/RECIPE.")
def train(recipe: str, overrides: tuple[str, ...], data: Path, output: Path | None) -> None:
    """Train by RECIPE, a built-in name or a .toml file, with OVERRIDES such as schedule.steps=100.

    The same command resumes an interrupted run.
    """
    require_extra("torch", "training")
    from keepsight.training import trainer
    from keepsight.training.recipe import load_recipe

    weights = trainer.train(load_recipe(recipe, overrides), data, output or Path("runs", Path(recipe).stem))
    click.echo(f"weights are in {weights}")
