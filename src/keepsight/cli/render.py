"""`keepsight render`."""

import re
from contextlib import closing
from pathlib import Path

import click

from keepsight.cli.options import overwrite_option
from keepsight.cli.running import record
from keepsight.cli.sources import FRAME, PATH, fps_option, open_footage, saved_track_options, track_inputs
from keepsight.media.sources import open_source
from keepsight.tracks.recording import Outputs
from keepsight.tracks.rendering import check_covered, following_crop, render
from keepsight.tracks.saved import open_track


def _parse_size(_context: click.Context, _parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*([1-9]\d{0,5})\s*[xX\u00d7, ]\s*([1-9]\d{0,5})\s*", text)):
        raise click.BadParameter(f"write a size in pixels, like 640x480; got {text!r}")
    return int(match[1]), int(match[2])


@click.command("render")
@click.argument("source")
@click.argument("track", type=PATH)
@click.option("--output", "-o", required=True, type=PATH, help="The new video: .mp4, .mov, .mkv or .webm.")
@click.option("--crop", is_flag=True, help="Cut out a window that follows the target.")
@click.option("--crop-size", metavar="WxH", callback=_parse_size, help="Its size. Default: 1.5 times the largest box.")
@click.option("--blur", is_flag=True, help="Make the targets unrecognisable.")
@click.option("--allow-gaps", is_flag=True, help="Blur even though some frames have no box.")
@click.option("--draw", is_flag=True, help="Draw the track also with --crop or --blur.")
@click.option("--start", type=FRAME, default=0, help="The first frame, counted from 0.")
@click.option("--end", type=FRAME, help="The last frame.")
@saved_track_options
@fps_option
@overwrite_option
def render_track(
    source: str,
    track: Path,
    output: Path,
    crop: bool,
    crop_size: tuple[int, int] | None,
    blur: bool,
    allow_gaps: bool,
    draw: bool,
    start: int,
    end: int | None,
    labels: tuple[str, ...],
    masks: Path | None,
    fps: float | None,
    overwrite: bool,
) -> None:
    """Draw a saved track on its video, or crop or blur by it.

    TRACK is a CSV of `keepsight track` or the work file of `keepsight ui`.
    """
    outputs = Outputs(video=output)
    outputs.check(track_inputs(track, source, masks), targets=0, overwrite=overwrite)
    with open_footage(source, fps) as footage, open_track(track, footage, masks, labels) as saved:
        if blur and not allow_gaps:
            check_covered(saved, range(start, footage.length if end is None else min(end + 1, footage.length)))
        window = following_crop(saved, footage, crop_size) if crop or crop_size else None
        with (
            open_source(source, start=start, end=end, fps=fps, ahead=True) as frames,
            closing(render(frames, saved, draw=draw or not (blur or window), blur=blur, crop=window)) as steps,
        ):
            record(steps, frames, outputs, verb="rendered")
