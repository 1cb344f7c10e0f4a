"""`keepsight measure`."""

import io
from contextlib import closing, nullcontext
from pathlib import Path

import click
import numpy as np

from keepsight.cli.options import PATH, overwrite_option
from keepsight.cli.sources import open_footage, track_inputs
from keepsight.errors import InputError
from keepsight.extras import require_extra
from keepsight.formats.destinations import check_destinations
from keepsight.formats.drafts import Drafts
from keepsight.formats.track_csv import read_track
from keepsight.formats.work_file import is_database
from keepsight.measuring.motion import Motion, Point, measure_motion, write_motions
from keepsight.measuring.planes import PICTURE, ground_plane, scaled_plane
from keepsight.media.footage import Footage
from keepsight.tracks.saved import open_track

_PLOT_KINDS = ".png", ".pdf", ".svg"


@click.command()
@click.argument("track", type=PATH)
@click.option("--scale", metavar="250px=1m", help="A known length in the picture. Default: measure in pixels.")
@click.option("--ground", multiple=True, metavar="X,Y=0,9.5m", help="A pixel and its place on flat ground. Give four.")
@click.option(
    "--point",
    type=click.Choice(["centre", "bottom"]),
    help="The point of the box to measure. Default: its centre, or with --ground the middle of its bottom edge.",
)
@click.option(
    "--smooth", type=click.FloatRange(0, 3600), metavar="SECONDS", help="The window; 0 for none. Default: 0.5."
)
@click.option("--fps", type=click.FloatRange(0.00001, 1e6), help="The true frame rate, in place of the track's times.")
@click.option("--target", "labels", multiple=True, help="Only the target of this name. Repeatable.")
@click.option("--output", "-o", type=PATH, help="The CSV file. Default: standard output.")
@click.option("--plot", type=PATH, help="Draw the path, and speed over time: .png, .pdf or .svg.")
@click.option("--source", help="The video, for the shape of its pixels, and a frame on which --plot draws.")
@overwrite_option
def measure(
    track: Path,
    scale: str | None,
    ground: tuple[str, ...],
    point: Point | None,
    smooth: float | None,
    fps: float | None,
    labels: tuple[str, ...],
    output: Path | None,
    plot: Path | None,
    source: str | None,
    overwrite: bool,
) -> None:
    """Turn a track into positions, speeds and distances.

    TRACK is a CSV of `keepsight track` or the work file of `keepsight ui`. The camera must stand still.
    """
    if scale and ground:
        raise InputError("give --scale or --ground, not both")
    if np.isnan([smooth or 0, fps or 0]).any():
        raise InputError("--smooth and --fps take numbers, not nan")
    plane = ground_plane(ground) if ground else PICTURE if scale is None else scaled_plane(scale)
    point, output = point or ("bottom" if ground else "centre"), None if output == Path("-") else output
    if plot:
        require_extra("report", "--plot")
        if plot.suffix.lower() not in _PLOT_KINDS:
            raise InputError(f"{plot}: a plot's name must end in one of {', '.join(_PLOT_KINDS)}")
    files = [path for path in (output, plot) if path]
    check_destinations(files, inputs=track_inputs(track, source, None), overwrite=overwrite)
    with (
        open_footage(source, None) if source else nullcontext() as footage,
        open_track(track, footage, None, labels) as saved,
    ):
        if scale:
            plane = scaled_plane(scale, _pixel_aspect(track, footage))
        motions = [measure_motion(label, saved.rows(label), plane, point, smooth, fps) for label in saved.labels]
        image = footage.frame(motions[0].frames[0]).image if footage and plot else None
    write_motions(table := io.StringIO(), motions, plane)
    with Drafts() as drafts:
        if plot:
            from keepsight.measuring.plotting import save_plot

            with drafts.file(plot).open("wb") as file:
                save_plot(file, plot.suffix.lower()[1:], motions, plane, image)
        if output:
            drafts.file(output).write_bytes(table.getvalue().encode())
        else:
            click.echo(table.getvalue().encode(), nl=False)
    for motion in motions:
        click.echo(_summary(motion, plane.unit, point), err=True)


def _pixel_aspect(track: Path, footage: Footage | None) -> float:
    """From the video, else from the CSV. A work file lies beside its video, unless the user chose another place."""
    if footage:
        return float(footage.playback.pixel_aspect)
    if not is_database(track):
        with closing(read_track(track)) as rows:
            return next(rows).pixel_aspect
    if (video := track.with_suffix("")) == track or not video.exists():
        raise InputError(f"{track}: a scale needs the shape of the video's pixels; name the video with --source")
    with open_footage(str(video), None) as beside:
        return _pixel_aspect(track, beside)


def _summary(motion: Motion, unit: str, point: Point) -> str:
    if np.isnan(motion.speeds).all():
        return f"{motion.label}: is not seen in two frames in a row, so it has no speed"
    distance, seen = np.nanmax(motion.distances), motion.times[~np.isnan(motion.distances)]
    seconds, lost = seen[-1] - seen[0], len(motion.times) - len(seen)
    smoothing = f"smoothed by a quadratic fit over {motion.window:.3g} s" if motion.window else "not smoothed"
    return (
        f"{motion.label}: {_figure(distance)} {unit} in {_figure(seconds)} s; mean speed {_figure(distance / seconds)} "
        f"{unit}/s, top {_figure(np.nanmax(motion.speeds))} {unit}/s; the box's {point}, {smoothing}"
        + (f"; no position in {lost} frame{'s' * (lost != 1)}" if lost else "")
    )


def _figure(value: float) -> str:
    return np.format_float_positional(value, 4, fractional=False, trim="-")
