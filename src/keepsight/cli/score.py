"""`keepsight score`."""

from pathlib import Path
from typing import Any

import click

from keepsight.cli.benchmark_options import Output, announce_selection, output_options, selection_options
from keepsight.cli.options import PATH
from keepsight.errors import InputError
from keepsight.evaluation.attributes import stated_attributes
from keepsight.evaluation.scoring import results_in, score_results
from keepsight.evaluation.summary import Summary


@click.command()
@click.argument("results", nargs=-1, required=True, type=PATH)
@click.option("--truth", required=True, type=PATH, help="The dataset, or a folder of its annotation files.")
@click.option("--label", "labels", multiple=True, help="A name for each folder of results, in their order.")
@selection_options
@output_options
def score(
    results: tuple[Path, ...],
    truth: Path,
    labels: tuple[str, ...],
    as_json: bool,
    report: Path | None,
    figures: Path | None,
    attributes: Path | None,
    overwrite: bool,
    **choices: Any,
) -> None:
    """Score any tracker's result files. Name several folders to compare trackers."""
    output = Output(as_json, report, figures, overwrite)
    labels = labels or _telling_names(results)
    if not len(results) == len(labels) == len(set(labels)):
        raise InputError("name each folder of results once, with a different --label for each or with none")
    selection = announce_selection(truth, **choices)
    stated = stated_attributes(selection.items, attributes)
    everyone = [results_in(folder, label, selection) for folder, label in zip(results, labels, strict=True)]
    output.give(Summary(selection, [score_results(selection, each) for each in everyone], stated))


def _telling_names(folders: tuple[Path, ...]) -> tuple[str, ...]:
    """The last part of the paths in which they all differ."""
    for names in zip(*(reversed(folder.resolve().parts) for folder in folders), strict=False):
        if len(set(names)) == len(folders):
            return names
    return tuple(map(str, folders))
