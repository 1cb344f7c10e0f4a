"""The report: one HTML file that needs no other."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from keepsight.evaluation.report.figures import RADAR_AXES, render_figures
from keepsight.evaluation.report.pictures import BOX_COLORS, first_losses, loss_picture, strips
from keepsight.evaluation.scoring import Scores
from keepsight.evaluation.store import Store
from keepsight.evaluation.summary import Summary
from keepsight.formats.drafts import write_whole

MAX_PICTURES = 24  # for each tracker


def write_report(summary: Summary, path: Path) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    figures = render_figures(summary, ("svg",))
    groups = {"dataset": summary.by_dataset, "attribute": summary.by_attribute}
    page = environment.get_template("page.html").render(
        summary=summary,
        figures={title: _data_url("image/svg+xml", contents["svg"]) for title, contents in figures.items()},
        group_tables=[summary.group_table(kind, members) for kind, members in groups.items() if len(members) > 1],
        radar_axes=RADAR_AXES,
        legend=list(zip(summary.everyone, BOX_COLORS, strict=False)),
        strips={key: [(frame, _data_url("image/jpeg", jpeg)) for frame, jpeg in row] for key, row in strips(summary)},
        trackers=[_tracker_section(scores, summary) for scores in summary.everyone],
    )
    write_whole(path, page.encode())


def _tracker_section(scores: Scores, summary: Summary) -> dict[str, Any]:
    losses = first_losses(scores, summary.selection.items)
    jpegs = [(loss, loss_picture(loss)) for loss in losses[:MAX_PICTURES]]
    return {
        "label": scores.label,
        "failures": scores.results.failures,
        "facts": Store(next(iter(scores.results.folders.values()))).facts(),
        "losses": losses,
        "pictures": [(loss, _data_url("image/jpeg", jpeg)) for loss, jpeg in jpegs if jpeg],
    }


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
