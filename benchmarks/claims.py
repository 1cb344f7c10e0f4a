"""The papers' claims, tested on the compact trackers. It prints a Markdown table.

    python benchmarks/claims.py DATASET [DATASET ...] [--protocol NAME] [--repeats N] [--workers N]

Each cell is the AUC with the paper's change minus that without it, and its 95% interval over tracks and, for the
trackers that draw random numbers, over seeds. Finished runs are kept in --results, so it resumes.
"""

import json
import subprocess
import sys
from pathlib import Path

import click

from keepsight.weights.exports import SHIPPED

# The options of `keepsight eval` for the tracker without the change, and for the one with it.
CLAIMS = {
    "TransT-DPE's modules": (["transt-s"], ["transt-dpe-s"]),
    "ODTrack's token": (["odtrack-s", "--set", "carry_token=false"], ["odtrack-s"]),
    "STARK's score gate": (["stark-st-s", "--set", "update_score=0"], ["stark-st-s"]),
    "DWOP-EFO's DIoU": (["dwop-efo-s", "--weights", SHIPPED / "atom-s"], ["dwop-efo-s"]),
    "DWOP-EFO's smaller labels": (["dwop-efo-s", "--set", "shrink_labels=false"], ["dwop-efo-s"]),
}


def cell(dataset: Path, without: list, with_it: list, options: list[str]) -> str:
    trackers = ["--tracker", *without, "--label", "without", "--tracker", *with_it, "--label", "with"]
    command = [sys.executable, "-m", "keepsight", "eval", dataset, "--json", *options, *trackers]
    (gap,) = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["differences"]
    return f"{gap['value']:+.3f} ({gap['low']:+.3f} to {gap['high']:+.3f}), {gap['verdict']}"


@click.command()
@click.argument("datasets", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--protocol", default="multistart", show_default=True)
@click.option("--repeats", default=5, show_default=True)
@click.option("--workers", default=1, show_default=True)
@click.option("--results", default="results", show_default=True)
def main(datasets: tuple[Path, ...], **given: object) -> None:
    options = [f"--{name}={value}" for name, value in given.items()]
    click.echo(f"| change | {' | '.join(dataset.name for dataset in datasets)} |\n|{' --- |' * (1 + len(datasets))}")
    for claim, sides in CLAIMS.items():
        click.echo(f"| {claim} | {' | '.join(cell(dataset, *sides, options) for dataset in datasets)} |")


if __name__ == "__main__":
    main()
