"""Options of the commands that write a video."""

from typing import get_args

import click

from keepsight.cli.options import Command
from keepsight.media.encoding import DEFAULT_QUALITY, Quality


def video_options(command: Command) -> Command:
    """Adds the parameters `quality` and `sound`."""
    sound = click.option("--sound/--no-sound", default=True, help="Whether the video keeps the sound and subtitles.")
    quality = click.option(
        "--quality",
        type=click.Choice(get_args(Quality), case_sensitive=False),
        default=DEFAULT_QUALITY,
        help=f"Of the video. Default: {DEFAULT_QUALITY}, which is visibly lossless.",
    )
    return quality(sound(command))
