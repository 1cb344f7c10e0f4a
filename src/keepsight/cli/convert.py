"""`keepsight convert`."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import click

from keepsight.cli.options import PATH, overwrite_option
from keepsight.cli.sources import fps_option, open_footage, saved_track_options, track_inputs
from keepsight.errors import InputError
from keepsight.formats.exports import FORMATS
from keepsight.tracks.exporting import Export, missing
from keepsight.tracks.saved import open_track
from keepsight.tracks.targets import checked_label


@click.command()
@click.argument("track", type=PATH)
@click.option("--to", "format_name", required=True, type=click.Choice(list(FORMATS)), help="The format to write.")
@click.option(
    "--output", "-o", required=True, type=PATH, help="A file, a .zip, or a folder if there are several files."
)
@click.option("--source", help="The video. A CSV needs it for cvat, coco and yolo, which state the frames' size.")
@click.option("--images", is_flag=True, help="Also write the frames of --source, for coco and yolo.")
@click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="[TARGET=]NAME",
    help="The class of one target, or of all, for cvat, coco and yolo. Repeatable.",
)
@saved_track_options
@fps_option
@overwrite_option
def convert(
    track: Path,
    format_name: str,
    output: Path,
    source: str | None,
    images: bool,
    classes: tuple[str, ...],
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
        saved.classes.update(_assigned(classes, saved.labels))
        export = Export(saved, format_name, footage if images else None)
        for sentence in missing(saved, format_name):
            click.echo(sentence, err=True)
        if FORMATS[format_name].numbered and len(saved.labels) > 1:
            for label, number in saved.numbers.items():
                if label != str(number):
                    click.echo(f"{label!r} has the number {number}.", err=True)
        export.save(output, inputs=track_inputs(track, source, masks), overwrite=overwrite)


def _assigned(classes: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Labels with their classes. A class for all comes first, so that a target's own replaces it."""
    for text in sorted(classes, key=lambda text: "=" in text):
        target, has_target, name = text.rpartition("=")
        if has_target and checked_label(target) not in labels:
            raise InputError(
                f"--class {text}: no target is called {target!r}; choose from {', '.join(map(repr, labels))}"
            )
        yield from ((label, checked_label(name)) for label in ([checked_label(target)] if has_target else labels))
