"""`keepsight eval`."""

import json
import shlex
from dataclasses import replace
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import click

from keepsight.cli.benchmark_options import Output, announce_selection, output_options, selection_options
from keepsight.cli.options import PATH, parse_settings
from keepsight.errors import InputError, KeepsightError
from keepsight.evaluation.attributes import stated_attributes
from keepsight.evaluation.running import run_trackers
from keepsight.evaluation.scoring import Results, averaged, score_results
from keepsight.evaluation.selection import Selection
from keepsight.evaluation.specs import TrackerSpec
from keepsight.evaluation.submissions import TEST_SEQUENCES
from keepsight.evaluation.summary import VERSION, Summary
from keepsight.evaluation.workers import Worker
from keepsight.methods.registry import DEFAULT_TRACKER
from keepsight.parallel.cluster import run_on_ray
from keepsight.parallel.processes import run_here, run_in_processes

_PER_TRACKER = ("tracker", "weights", "set", "label", "runtime", "precision")


class _InOrder(click.Command):
    """Notes the order of the options for each tracker, which click's values do not keep."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, order = self.make_parser(ctx).parse_args(list(args))
        ctx.meta["order"] = [parameter.name for parameter in order if parameter.name in _PER_TRACKER]
        return super().parse_args(ctx, args)


@click.command("eval", cls=_InOrder)
@click.argument("dataset", type=PATH)
@click.option("--tracker", multiple=True, help=f"Repeat it to compare trackers. Default: {DEFAULT_TRACKER}.")
@click.option("--weights", multiple=True, type=PATH, help="A weights file or an export.")
@click.option("--set", multiple=True, metavar="NAME=VALUE", help="Change a tracker setting.")
@click.option("--label", multiple=True, help="The tracker's name in tables and plots.")
@click.option("--runtime", multiple=True, help="openvino or torch. Default: the fastest that can run the weights.")
@click.option("--precision", multiple=True, help="Such as float32. Default: the fastest known to keep accuracy.")
@click.option("--masks", is_flag=True, help="Give VOT rotated boxes or masks. DAVIS always gets masks.")
@click.option("--segmenter", default="light", show_default=True, help="What makes the masks: light, sam2 or a path.")
@click.option("--repeats", type=click.IntRange(1, 100), default=1, help="Seeds to average, for trackers that have one.")
@selection_options
@click.option("--results", type=PATH, default="results", show_default=True, help="Where results are kept.")
@click.option("--device", default="cpu", show_default=True, help="Such as cuda, or cuda:0,cuda:1 for several.")
@click.option("--workers", type=click.IntRange(1, 1024), help="Sequences at a time. Default: one for each device.")
@click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster: auto, or host:port.")
@output_options
@click.pass_context
def evaluate(
    context: click.Context,
    /,
    dataset: Path,
    masks: bool,
    segmenter: str,
    repeats: int,
    protocol: str | None,
    patterns: tuple[str, ...],
    names_file: Path | None,
    ranges: Path | None,
    results: Path,
    device: str,
    workers: int | None,
    ray: str | None,
    as_json: bool,
    report: Path | None,
    figures: Path | None,
    attributes: Path | None,
    overwrite: bool,
    **per_tracker: tuple[Any, ...],
) -> None:
    """Run trackers on a benchmark or on your own sequences, and score them.

    --weights, --set, --label, --runtime and --precision belong to the --tracker before them, or to every tracker if
    they come first. Running the same command again resumes it.
    """
    output = Output(as_json, report, figures, overwrite)
    specs = _specs(context, per_tracker)
    selection = announce_selection(dataset, protocol, patterns, names_file, ranges, to_run=True)
    if selection.withheld and (report or figures):
        raise InputError(f"{dataset}: the truth is withheld, so there is nothing to plot or report")
    masks = masks or selection.protocol.needs_masks
    seeded = [replace(spec, masks=masks, segmenter=segmenter).repeated(repeats) for spec in specs]
    stated = stated_attributes(selection.items, attributes)
    named = [name.strip() for name in device.split(",")]
    if len({name.partition(":")[0] for name in named}) > 1:
        raise InputError(f"--device {device}: the devices must be of one kind, or the results would depend on chance")
    devices = list(islice(cycle(named), workers or len(named)))
    if ray:
        execute = partial(run_on_ray, Worker, address=ray, device=device, workers=workers)
    elif len(devices) > 1:
        execute = partial(run_in_processes, Worker, devices=devices)
    else:
        execute = partial(run_here, Worker, device=devices[0])
    everyone = run_trackers(selection, list(chain(*seeded)), results, devices[0], execute)
    if selection.withheld:
        _point_to_results(selection, everyone, as_json)
    else:
        runs = (score_results(selection, each) for each in everyone)
        output.give(Summary(selection, [averaged(list(islice(runs, len(group)))) for group in seeded], stated))
    if failed := sum(len(each.failures) for each in everyone):
        raise KeepsightError(f"{failed} run{'s' * (failed != 1)} failed, and earned nothing")


def _point_to_results(selection: Selection, everyone: list[Results], as_json: bool) -> None:
    """What there is to say about a test set, which only its server can score."""
    if as_json:
        trackers = {each.label: each.as_json() for each in everyone}
        click.echo(
            json.dumps({"version": VERSION, "protocol": selection.protocol.name, "trackers": trackers}, indent=2)
        )
        return
    for each in everyone:
        for dataset in selection.datasets:
            folder = each.folders[dataset.name]
            click.echo(f"{each.label}: the truth is withheld, so there are no scores; the results are in {folder}")
            if selection.protocol.name in TEST_SEQUENCES:
                command = "keepsight", "submit", str(folder), "--dataset", str(dataset.root)
                click.echo(f"to pack them for the server, run: {shlex.join(command)} --output submission.zip")


def _specs(context: click.Context, values: dict[str, tuple[Any, ...]]) -> list[TrackerSpec]:
    remaining = {name: iter(given) for name, given in values.items()}
    groups: list[dict[str, Any]] = [{"tracker": DEFAULT_TRACKER, "set": {}}]
    for name in context.meta["order"]:
        value = next(remaining[name])
        if name == "tracker":
            groups.append({"tracker": value, "set": {}})
        elif name == "set":
            groups[-1]["set"] |= parse_settings(context, context.command.params[0], (value,))
        elif name in groups[-1]:
            raise InputError(f"--{name} is given twice for one tracker; to compare two, put --tracker before each")
        else:
            groups[-1][name] = value
    common, *own = groups
    merged = [common | group | {"set": common["set"] | group["set"]} for group in own] or [common]
    labels = [_label(group, merged) for group in merged]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"two trackers are both called {repeated[0]}; give them other options, or a --label each")
    return [
        TrackerSpec(
            group["tracker"],
            label,
            group["weights"].absolute() if "weights" in group else None,
            group["set"],
            group.get("runtime"),
            group.get("precision"),
        )
        for group, label in zip(merged, labels, strict=True)
    ]


def _label(group: dict[str, Any], groups: list[dict[str, Any]]) -> str:
    """The tracker's name, and whatever tells it from its namesakes."""

    def traits(one: dict[str, Any]) -> list[str]:
        plain = [str(one[name]) for name in ("weights", "runtime", "precision") if name in one]
        return plain + [f"{key}={value}" for key, value in one["set"].items()]

    namesakes = [traits(other) for other in groups if other["tracker"] == group["tracker"]]
    telling = [trait for trait in traits(group) if not all(trait in other for other in namesakes)]
    return str(group.get("label") or " ".join([group["tracker"], *telling]))
