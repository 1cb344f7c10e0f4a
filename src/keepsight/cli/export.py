"""`keepsight export`."""

from pathlib import Path
from typing import Any

import click

from keepsight.cli.options import overwrite_option, settings_option, tracker_option, weights_option
from keepsight.errors import InputError
from keepsight.extras import require_extra
from keepsight.formats.box_text import parse_region
from keepsight.loading import weights_path
from keepsight.methods.registry import find_entry


@click.command()
@tracker_option
@weights_option
@click.option("--output", "-o", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The new folder.")
@click.option("--half", is_flag=True, help="Store the weights as float16, at half the size.")
@click.option("--calibrate", metavar="SOURCE", help="Add int8, calibrated on a video (with --box) or on a dataset.")
@click.option("--box", "boxes", multiple=True, metavar="X,Y,W,H", help="A target in the first frame. Repeatable.")
@click.option("--frames", type=click.IntRange(1), default=100, show_default=True, help="How many to calibrate on.")
@click.option("--int8-default", is_flag=True, help="Run in int8 by default. For weights whose accuracy you measured.")
@overwrite_option
@settings_option
def export(
    tracker: str,
    weights: Path | None,
    output: Path,
    calibrate: str | None,
    boxes: tuple[str, ...],
    frames: int,
    settings: dict[str, Any],
    **options: bool,
) -> None:
    """Write a tracker as ONNX graphs, which also run in the base install through --weights."""
    entry = find_entry(tracker)
    if entry.pretrained:
        raise InputError(f"{tracker} runs only in PyTorch, and cannot be exported")
    if entry.model is None:
        raise InputError(f"{tracker} has no network to export")
    if calibrate is None and (boxes or options["int8_default"]):
        raise InputError(f"{'--box' if boxes else '--int8-default'} needs --calibrate")
    if calibrate is not None and not boxes and not Path(calibrate).is_dir():
        raise InputError(f"{calibrate} is not a dataset's folder; for a video, say what to track with --box X,Y,W,H")
    path = weights_path(entry, weights)
    require_extra("torch", "exporting")
    if calibrate is not None:
        require_extra("onnx", "calibrating")
    from keepsight.export.calibration import dataset_clips, video_clips
    from keepsight.export.folder import export_tracker

    clips = None
    if calibrate is not None:
        regions = [parse_region(text) for text in boxes]
        clips = video_clips(calibrate, regions, frames) if regions else dataset_clips(Path(calibrate), frames)
    export_tracker(entry, path, output, settings, clips=clips, **options)
    click.echo(f"exported {tracker} to {output}", err=True)
