"""How the commands name their video and a track that was saved from it, and ask for a new video."""

import warnings
from pathlib import Path
from typing import cast, get_args

import click
import cv2

from keepsight.cli.options import PATH, option_group
from keepsight.errors import InputError
from keepsight.formats.box_text import BOX_FORMATS
from keepsight.media.encoding import DEFAULT_QUALITY, Quality
from keepsight.media.footage import Footage
from keepsight.media.moments import Position, parse_position
from keepsight.media.sources import source_paths
from keepsight.progress import progress


class _PositionType(click.ParamType):  # type: ignore[type-arg]  # it is not generic in click 8.2
    name = "frame|time"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> Position:
        try:
            return parse_position(value) if isinstance(value, str) else cast(Position, value)
        except InputError as error:
            self.fail(str(error), param, ctx)


POSITION = _PositionType()

box_format_option = click.option(
    "--box-format",
    type=click.Choice(BOX_FORMATS),
    default="xywh",
    metavar="FORMAT",
    help="xywh (default), xyxy for two corners or cxcywh for the centre. Add -normalised for fractions of the frame.",
)
fps_option = click.option(
    "--fps", type=float, help="The rate at which the frames were taken. Default: the file's own, or 30 for images."
)
saved_track_options = option_group(
    click.option("--target", "labels", multiple=True, help="Only the target of this name. Repeatable."),
    click.option("--masks", type=PATH, metavar="DIR", help="The masks that were written with a CSV."),
)
video_options = option_group(
    click.option(
        "--quality",
        type=click.Choice(get_args(Quality), case_sensitive=False),
        default=DEFAULT_QUALITY,
        help=f"Of the video. Default: {DEFAULT_QUALITY}, which is visibly lossless.",
    ),
    click.option("--sound/--no-sound", default=True, help="Whether the video keeps the sound and subtitles."),
)


def silence_opencv() -> None:
    """A damaged image gets our one line only."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    warnings.filterwarnings("ignore", module=r"PIL\.")


def open_footage(source: str, fps: float | None) -> Footage:
    silence_opencv()
    return Footage(source, fps, lambda frames: progress(frames, None, "indexing"))


def track_inputs(track: Path, source: str | None, masks: Path | None) -> list[Path]:
    return [track, *(source_paths(source) if source else []), *(masks.glob("*.png") if masks else [])]
