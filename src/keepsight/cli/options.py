"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from keepsight.configs.validation import apply_overrides
from keepsight.errors import InputError
from keepsight.loading import tracker_for
from keepsight.methods.registry import DEFAULT_TRACKER

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)
EXISTING = click.Path(exists=True, path_type=Path)


def option_group(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator for several options, which the help lists in this order."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def tracker_arguments(tracker: str, settings: dict[str, Any], **options: Any) -> dict[str, Any]:
    """The arguments of `keepsight.create`, from the values of `tracker_options`."""
    if taken := settings.keys() & {*options, "name", "color", "masks", "segmenter"}:
        raise InputError(f"{taken.pop()} is not a setting of a tracker, so --set cannot change it")
    return {"name": tracker, **options, **settings}


def parse_settings(_context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    return apply_overrides({}, pairs)


def _choose_tracker(context: click.Context, _parameter: click.Parameter, name: str | None) -> str:
    weights = context.params.get("weights")
    return tracker_for(weights if isinstance(weights, Path) else None) if name is None else name


tracker_option = click.option(
    "--tracker", callback=_choose_tracker, help=f"See `keepsight list`. Default: the export's, or {DEFAULT_TRACKER}."
)
weights_option = click.option(  # eager, so that it is known when the tracker is chosen
    "--weights", type=click.Path(path_type=Path), is_eager=True, help="A weights file or an export."
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
refine_option = click.option("--refine", is_flag=True, help="Track back from where a lost target returns; bridge gaps.")
settings_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", callback=parse_settings, help="Change a tracker setting."
)
tracker_options = option_group(
    tracker_option,
    weights_option,
    click.option("--device", default="cpu", show_default=True, help="cpu, or a PyTorch device such as cuda."),
    click.option("--runtime", help="openvino, onnxruntime, torch or cuda-graphs. Default: the fastest."),
    click.option("--precision", help="float32, bfloat16, int8, ... Default: the fastest known to keep accuracy."),
    click.option("--threads", type=click.IntRange(min=1), help="The most cores to track on. Default: all."),
    settings_option,
)
