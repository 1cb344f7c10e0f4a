"""What `eval`, `score` and `submit` share: choosing sequences, and giving out the scores."""

import json
from dataclasses import dataclass
from pathlib import Path

import click

from keepsight.cli.options import PATH, option_group, overwrite_option
from keepsight.datasets.ranges import read_ranges
from keepsight.errors import InputError
from keepsight.evaluation.protocols import PROTOCOLS
from keepsight.evaluation.selection import Selection, select
from keepsight.evaluation.summary import Summary
from keepsight.extras import require_extra
from keepsight.formats.annotation_text import read_names

selection_options = option_group(
    click.option("--protocol", type=click.Choice(list(PROTOCOLS)), help="Default: the benchmark's own."),
    click.option("--sequence", "patterns", multiple=True, help="Only this sequence, or those like 'car*'."),
    click.option("--list", "names_file", type=PATH, help="Only the sequences named in this file, one a line."),
    click.option("--ranges", type=PATH, help="A CSV of frame ranges: sequence,first,last and perhaps folder."),
)
output_options = option_group(
    click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables."),
    click.option("--report", type=PATH, help="Write an HTML report to this file."),
    click.option("--figures", type=PATH, help="Write the plots to this folder, as PNG and PDF."),
    click.option("--attributes", type=PATH, help="A table with a row for each sequence: its name and attributes."),
    overwrite_option,
)


def announce_selection(
    root: Path,
    protocol: str | None = None,
    patterns: tuple[str, ...] = (),
    names_file: Path | None = None,
    ranges: Path | None = None,
    to_run: bool = False,
) -> Selection:
    names = read_names(names_file) if names_file else []
    if names_file and not names:
        raise InputError(f"{names_file}: names no sequence")
    selection = select(root, protocol, (*patterns, *names), read_ranges(ranges) if ranges else None, to_run)
    for note in selection.notes:
        click.echo(note, err=True)
    return selection


@dataclass(frozen=True)
class Output:
    """Checked when it is made, so that a long run does not end in a refusal."""

    as_json: bool
    report: Path | None
    figures: Path | None
    overwrite: bool

    def __post_init__(self) -> None:
        if self.report or self.figures:
            require_extra("report", "a report or a figure")
        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{self.report}: the report's name must end in .html")
        if self.figures and self.figures.is_file():
            raise InputError(f"{self.figures}: is a file, but --figures names a folder")
        taken = [self.report] if self.report and self.report.exists() else []
        taken += [self.figures] if self.figures and any(self.figures.glob("*")) else []
        if taken and not self.overwrite:
            raise InputError(f"{taken[0]}: already exists; pass --overwrite to replace it")

    def give(self, summary: Summary) -> None:
        click.echo(json.dumps(summary.as_json(), indent=2) if self.as_json else summary.text())
        if self.figures:
            from keepsight.evaluation.report.figures import save_figures

            save_figures(summary, self.figures)
        if self.report:
            from keepsight.evaluation.report.page import write_report

            write_report(summary, self.report)
