"""`keepsight track`."""

from pathlib import Path
from typing import Any

import click
import cv2

from keepsight.cli.options import overwrite_option, runtime_options, settings_option, tracker_option, weights_option
from keepsight.cli.running import record
from keepsight.errors import InputError
from keepsight.formats.box_text import BoxFormat, parse_region
from keepsight.loading import create
from keepsight.media.images import read_mask
from keepsight.media.sources import open_source, source_paths
from keepsight.tracking.following import follow
from keepsight.tracking.recording import Outputs
from keepsight.tracking.targets import BoxRows, Target, labelled, read_targets

_PATH = click.Path(path_type=Path, readable=False)
_FRAME = click.IntRange(0)


@click.command()
@click.argument("source")
@click.option("--box", "boxes", multiple=True, metavar="X,Y,W,H", help="A target; 8 numbers are a polygon. Repeatable.")
@click.option("--start-mask", "start_masks", multiple=True, type=_PATH, help="A target as a mask image. Repeatable.")
@click.option("--box-file", "box_files", multiple=True, type=_PATH, help="A text file with a target on each row.")
@click.option("--box-rows", type=click.Choice(["targets", "frames"]), help="What the box file's rows are.")
@click.option("--box-format", type=click.Choice(["xywh", "xyxy"]), default="xywh", help="xyxy gives two corners.")
@click.option("--label", "labels", multiple=True, help="A name for each target, in order. Default: 1, 2, ...")
@click.option("--start", type=_FRAME, default=0, help="The frame that the boxes are in, counted from 0.")
@click.option("--end", type=_FRAME, help="The last frame to track.")
@click.option("--fps", type=float, help="The frame rate of a folder of frames. Default: 30.")
@click.option("--output", "-o", type=_PATH, help="The CSV file. Default: standard output.")
@click.option("--video", type=_PATH, help="Write an annotated video: .mp4, .mov, .mkv or .webm.")
@click.option("--masks", type=_PATH, metavar="DIR", help="Write a mask for each frame as a PNG.")
@click.option("--rotated", is_flag=True, help="Add the corners of a rotated box to the CSV.")
@click.option("--segmenter", help="What outlines the target for --masks and --rotated: light (default) or sam2.")
@overwrite_option
@tracker_option
@weights_option
@runtime_options
@settings_option
def track(
    source: str,
    boxes: tuple[str, ...],
    start_masks: tuple[Path, ...],
    box_files: tuple[Path, ...],
    box_rows: BoxRows | None,
    box_format: BoxFormat,
    labels: tuple[str, ...],
    start: int,
    end: int | None,
    fps: float | None,
    output: Path | None,
    video: Path | None,
    masks: Path | None,
    rotated: bool,
    segmenter: str | None,
    overwrite: bool,
    tracker: str,
    weights: Path | None,
    settings: dict[str, Any],
    **options: Any,
) -> None:
    """Follow targets through a video.

    SOURCE is a video file, a folder of frames, a camera's number or a stream's URL. Boxes are in pixels from the top
    left corner of the picture as a player shows it.
    """
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # a damaged image gets our one line only
    targets = [Target(parse_region(text, box_format)) for text in boxes]
    targets += [Target(read_mask(path), origin=str(path)) for path in start_masks]
    for path in box_files:
        targets += read_targets(path, start=start, box_format=box_format, rows_are=box_rows)
    if not targets:
        raise InputError("say what to track, with --box X,Y,W,H, --box-file or --start-mask")
    by_label = labelled(targets, labels)

    csv = None if output == Path("-") else output
    outputs = Outputs(csv, video, masks, rotated, print_rows=csv is None)
    inputs = [*source_paths(source), *start_masks, *box_files, *([weights, *weights.rglob("*")] if weights else [])]
    outputs.check(inputs, targets=len(targets), overwrite=overwrite)

    if masks or rotated or segmenter:
        options |= {"masks": True} | ({"segmenter": segmenter} if segmenter else {})
    if taken := settings.keys() & {*options, "name", "weights", "color", "masks", "segmenter"}:
        raise InputError(f"{taken.pop()} is not a setting of a tracker, so --set cannot change it")
    # Loading comes first, or a live source would go stale meanwhile.
    follower = create(tracker, weights=weights, **options, **settings)
    with open_source(source, start=start, end=end, fps=fps, ahead=True) as frames:
        record(follow(frames, by_label, follower), frames, outputs)
