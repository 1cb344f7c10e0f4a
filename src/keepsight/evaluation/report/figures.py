"""The plots, for the report and as files."""

import io
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from keepsight.evaluation.scoring import Scores
from keepsight.evaluation.summary import Summary
from keepsight.formats.drafts import Drafts

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
RADAR_AXES = 3  # at least
DASHES = ("-", "--", ":", "-.")
STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": "#e3e3e3",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a tracker's label may hold a dollar sign
}


def render_figures(summary: Summary, formats: tuple[str, ...]) -> dict[str, dict[str, bytes]]:
    """Every plot that these scores allow, by title and then by format."""
    rendered: dict[str, dict[str, bytes]] = {}
    with matplotlib.rc_context(STYLE):
        for title, figure in _figures(summary):
            figure.suptitle(title[0].upper() + title[1:])
            for kind in formats:
                content = io.BytesIO()
                figure.savefig(content, format=kind, dpi=150)
                rendered.setdefault(title, {})[kind] = content.getvalue()
    return rendered


def save_figures(summary: Summary, folder: Path) -> None:
    with Drafts() as drafts:
        for title, contents in render_figures(summary, ("png", "pdf")).items():
            for kind, content in contents.items():
                drafts.file(folder / f"{title.lower().replace(' ', '-')}.{kind}").write_bytes(content)


def _figures(summary: Summary) -> Iterator[tuple[str, Figure]]:
    for name in summary.everyone[0].curves():
        yield name, _curve(summary, name)
    headline = summary.selection.protocol.headline
    if np.isfinite(summary.everyone[0].measures()[headline]):
        yield f"{headline.upper()} ranking", _ranking(summary)
    if len(summary.by_attribute) >= RADAR_AXES:
        yield "attributes", _radar(summary, summary.by_attribute)
    if any(scores.ms_per_frame for scores in summary.everyone):
        yield "accuracy against speed", _against_speed(summary)


def _curve(summary: Summary, name: str) -> Figure:
    figure, axes = _canvas(summary)
    measure = summary.everyone[0].curves()[name].measure
    for scores, label, style in _ranked(summary, measure):
        curve = scores.curves()[name]
        axes.plot(curve.x, curve.y, label=label, linewidth=2, **style)
        axes.set(xlabel=curve.x_label, ylabel=curve.y_label)
    axes.margins(x=0)
    axes.set_ylim(0, 1.01)
    figure.legend(loc="outside lower center", title=measure)
    return figure


def _ranking(summary: Summary) -> Figure:
    figure, axes = _canvas(summary)
    headline = summary.selection.protocol.headline
    ranked = _ranked(summary, headline)
    for place, (scores, _, style) in enumerate(ranked):
        axes.bar_label(axes.barh(place, scores.measures()[headline], 0.5, color=style["color"]), fmt="%.3f", padding=3)
    axes.set_yticks(range(len(ranked)), [textwrap.fill(scores.label, 24) for scores, *_ in ranked])
    axes.set(xlabel=headline, ylim=(len(ranked), -1))
    axes.margins(x=0.15)
    axes.grid(False, axis="y")
    return figure


def _radar(summary: Summary, groups: dict[str, list[str]]) -> Figure:
    figure, axes = _canvas(summary, "polar")
    measure = summary.selection.protocol.for_parts
    angles = np.linspace(0, 2 * np.pi, len(groups) + 1)
    for scores, label, style in _ranked(summary, measure):
        values = [scores.measures(keys)[measure] for keys in groups.values()]
        axes.plot(angles, [*values, values[0]], label=label, linewidth=2, marker="o", markersize=3, **style)
    axes.set(theta_offset=np.pi / 2, theta_direction=-1, rlabel_position=180 / len(groups))
    axes.set_xticks(angles[:-1], [textwrap.fill(f"{name} ({len(keys)})", 16) for name, keys in groups.items()])
    axes.tick_params(labelsize=8)
    axes.tick_params("x", pad=0)
    for text, angle in zip(axes.get_xticklabels(), angles, strict=False):  # each label grows away from the circle
        across = np.sin(angle)
        text.set_horizontalalignment("left" if across > 0.1 else "right" if across < -0.1 else "center")
        if abs(across) <= 0.1:
            text.set_verticalalignment("bottom" if angle == 0 else "top")
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    figure.legend(loc="outside lower center", title=measure)
    return figure


def _against_speed(summary: Summary) -> Figure:
    figure, axes = _canvas(summary)
    protocol = summary.selection.protocol
    measure = (
        protocol.headline if np.isfinite(summary.everyone[0].measures()[protocol.headline]) else protocol.for_parts
    )
    for scores, label, style in _ranked(summary, measure):
        if scores.ms_per_frame:
            axes.scatter(1000 / scores.ms_per_frame, scores.measures()[measure], 70, style["color"], label=label)
    axes.set(xlabel="frames a second, tracker only", ylabel=measure)
    axes.set(xlim=(0, 1.1 * axes.get_xlim()[1]), ylim=(0, 1.1 * axes.get_ylim()[1]))
    figure.legend(loc="outside lower center", title=measure)
    return figure


def _canvas(summary: Summary, projection: str | None = None) -> tuple[Figure, Axes]:
    figure = Figure((5.2, 4.2 + 0.2 * len(summary.everyone)), layout="constrained")
    return figure, figure.add_subplot(projection=projection)


def _ranked(summary: Summary, measure: str) -> list[tuple[Scores, str, dict[str, Any]]]:
    """Best first, each with its legend entry, and with the same line style in every plot."""
    entries = [
        (
            scores,
            f"[{scores.measures()[measure]:.3f}] {textwrap.fill(scores.label, 56)}".removeprefix("[nan] "),
            {"color": COLORS[place % len(COLORS)], "linestyle": DASHES[place // len(COLORS) % len(DASHES)]},
        )
        for place, scores in enumerate(summary.everyone)
    ]
    return sorted(entries, key=lambda entry: -entry[0].measures()[measure])
