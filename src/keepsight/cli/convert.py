"""`keepsight convert`."""

from contextlib import nullcontext
from pathlib import Path

import click

from keepsight.cli.options import overwrite_option
from keepsight.cli.sources import PATH, fps_option, open_footage, saved_track_options, track_inputs
from keepsight.errors import InputError
from keepsight.formats.exports import FORMATS
from keepsight.tracks.exporting import Export
from keepsight.tracks.saved import open_track


@click.command()
@click.argument("track", type=PATH)
@click.option("--to", "format_name", required=True, type=click.Choice(list(FORMATS)), help="The format to write.")
@click.option(
    "--output", "-o", required=True, type=PATH, help="A file, a .zip, or a folder if there are several files."
)
@click.option("--source", help="The video. A CSV needs it for cvat, coco and yolo, which state the frames' size.")
@click.option("--images", is_flag=True, help="Also write the frames of --source, for coco and yolo.")
@saved_track_options
@fps_option
@overwrite_option
def convert(
    track: Path,
    format_name: str,
    output: Path,
    source: str | None,
    images: bool,
    labels: tuple[str, ...],
    masks: Path | None,
    fps: float | None,
    overwrite: bool,
) -> None:
    """Write a track in another tool's format.

    TRACK is a CSV of `keepsight track` or the work file of `keepsight ui`.
    """
    if images and not source:
        raise InputError("--images needs the video; name it with --source")
    with (
        open_footage(source, fps) if source else nullcontext() as footage,
        open_track(track, footage, masks, labels) as saved,
    ):
        export = Export(saved, format_name, footage if images else None)
        export.save(output, inputs=track_inputs(track, source, masks), overwrite=overwrite)
