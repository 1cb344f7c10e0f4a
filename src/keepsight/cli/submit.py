"""`keepsight submit`."""

from pathlib import Path

import click

from keepsight.cli.benchmark_options import announce_selection
from keepsight.cli.options import PATH, overwrite_option
from keepsight.errors import InputError
from keepsight.evaluation.scoring import results_in
from keepsight.evaluation.submissions import submission_zip
from keepsight.formats.destinations import check_destinations
from keepsight.formats.drafts import write_whole


@click.command()
@click.argument("results", type=PATH)
@click.option("--dataset", required=True, type=PATH, help="GOT-10k's test folder, or TrackingNet's TEST.")
@click.option("--output", required=True, type=PATH, help="The zip file to write.")
@click.option("--partial", is_flag=True, help="Allow a test folder that is not the whole one.")
@overwrite_option
def submit(results: Path, dataset: Path, output: Path, partial: bool, overwrite: bool) -> None:
    """Check results, and pack them for GOT-10k's or TrackingNet's server. Nothing is uploaded."""
    if output.suffix.lower() != ".zip":
        raise InputError(f"{output}: the name must end in .zip")
    check_destinations([output], inputs=[], overwrite=overwrite)
    selection = announce_selection(dataset)
    folder = results_in(results, "", selection).folders[selection.datasets[0].name]
    write_whole(output, submission_zip(selection, folder, partial=partial))
    click.echo(output)
