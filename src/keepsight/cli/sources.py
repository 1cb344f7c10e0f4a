"""How the commands name their video, and a track that was saved from it."""

from pathlib import Path

import click
import cv2

from keepsight.cli.options import Command
from keepsight.media.footage import Footage
from keepsight.media.sources import source_paths
from keepsight.progress import progress

PATH = click.Path(path_type=Path, readable=False)
FRAME = click.IntRange(0)

fps_option = click.option("--fps", type=float, help="The frame rate of a folder of frames. Default: 30.")


def saved_track_options(command: Command) -> Command:
    """Adds the parameters `labels` and `masks`."""
    command = click.option("--masks", type=PATH, metavar="DIR", help="The masks that were written with a CSV.")(command)
    return click.option("--target", "labels", multiple=True, help="Only the target of this name. Repeatable.")(command)


def silence_opencv() -> None:
    """A damaged image gets our one line only."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def open_footage(source: str, fps: float | None) -> Footage:
    silence_opencv()
    return Footage(source, fps, lambda frames: progress(frames, None, "indexing"))


def track_inputs(track: Path, source: str | None, masks: Path | None) -> list[Path]:
    return [track, *(source_paths(source) if source else []), *(masks.glob("*.png") if masks else [])]
