"""`keepsight render`."""

import re
import time
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

from keepsight.cli.options import PATH, overwrite_option
from keepsight.cli.sources import POSITION, fps_option, open_footage, saved_track_options, track_inputs, video_options
from keepsight.errors import InputError
from keepsight.media.footage import Footage
from keepsight.media.moments import Position
from keepsight.media.sources import frame_number
from keepsight.progress import progress
from keepsight.tracks.blurring import Stretch, whole_blurs
from keepsight.tracks.recording import Outputs
from keepsight.tracks.rendering import Style, render_video
from keepsight.tracks.saved import SavedTrack, open_track


def _parse_size(_context: click.Context, _parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*([1-9]\d{0,5})\s*[xX\u00d7, ]\s*([1-9]\d{0,5})\s*", text)):
        raise click.BadParameter(f"write a size in pixels, like 640x480; got {text!r}")
    return int(match[1]), int(match[2])


def _parse_aspect(_context: click.Context, _parameter: click.Parameter, text: str | None) -> Fraction | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,6}(?:\.\d{1,6})?)\s*[:/xX\u00d7]\s*(\d{1,6}(?:\.\d{1,6})?)\s*", text)
    if not match or not all(map(float, match.groups())):
        raise click.BadParameter(f"write a width and a height, like 9:16; got {text!r}")
    return Fraction(match[1]) / Fraction(match[2])


def _parse_stretches(_context: click.Context, _parameter: click.Parameter, texts: tuple[str, ...]) -> list[range]:
    stretches = []
    for text in (part for each in texts for part in each.split(",")):
        match = re.fullmatch(r"\s*(\d{1,12})\s*(?:[-\u2013]\s*(\d{1,12})\s*)?", text)
        if not match or not (stretch := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise click.BadParameter(f"write the first and the last frame, like 120-180; got {text!r}")
        stretches.append(stretch)
    return stretches


@click.command("render")
@click.argument("source")
@click.argument("track", type=PATH)
@click.option("--output", "-o", required=True, type=PATH, help="The new video: .mp4, .mov, .mkv or .webm.")
@click.option("--crop", is_flag=True, help="Cut out a window that follows the target.")
@click.option("--crop-size", metavar="WxH", callback=_parse_size, help="Its size. Default: 1.5 times the largest box.")
@click.option("--aspect", metavar="W:H", callback=_parse_aspect, help="The largest window of this shape, such as 9:16.")
@click.option("--size", metavar="WxH", callback=_parse_size, help="The new video's size.")
@click.option("--blur", is_flag=True, help="Make the targets unrecognisable, and whole frames where one is lost.")
@click.option(
    "--absent",
    multiple=True,
    metavar="FIRST-LAST",
    callback=_parse_stretches,
    help="Frames in which lost targets are out of the picture, so need no blur. Repeatable.",
)
@click.option("--allow-gaps", is_flag=True, help="Blur even though some frames have no box, and leave those sharp.")
@click.option("--draw", is_flag=True, help="Draw the track also with --crop or --blur.")
@click.option("--start", type=POSITION, default=0, help="The first frame: a number from 0, or a time.")
@click.option("--end", type=POSITION, help="The last frame.")
@video_options
@saved_track_options
@fps_option
@overwrite_option
def render_track(
    source: str,
    track: Path,
    output: Path,
    draw: bool,
    start: Position,
    end: Position | None,
    labels: tuple[str, ...],
    masks: Path | None,
    fps: float | None,
    overwrite: bool,
    **choices: Any,
) -> None:
    """Draw a saved track on its video, or crop or blur by it.

    TRACK is a CSV of `keepsight track` or the work file of `keepsight ui`.
    """
    style = Style(**choices, draw=draw or not (choices["blur"] or Style(**choices).crops))
    if style.absent and not style.blur:
        raise InputError("--absent goes with --blur")
    Outputs(video=output).check(track_inputs(track, source, masks), targets=0, overwrite=overwrite)
    with open_footage(source, fps) as footage, open_track(track, footage, masks, labels) as saved:
        start, end = frame_number(source, start, fps), None if end is None else frame_number(source, end, fps)
        frames, began = _chosen_frames(footage, start, end), time.perf_counter()
        for notice in _blur_notices(saved, frames, style) if style.blur else ():
            click.echo(notice, err=True)
        with closing(progress(frames, len(frames), "rendering")) as ticks:
            next(ticks)
            wanted = range(start, (footage.length if end is None else end) + 1)  # past the end, to learn of a cut
            render_video(footage, saved, output, style, wanted, lambda *_: next(ticks, None), keep=True)
    summary = f"rendered {len(frames)} frame{'s' * (len(frames) != 1)} in {time.perf_counter() - began:.1f} s"
    click.echo(summary, err=True)


def _chosen_frames(footage: Footage, start: int, end: int | None) -> range:
    if end is not None and end < start:
        raise InputError(f"the end cannot be before the start; got start {start}, end {end}")
    if start >= footage.length:
        raise InputError(footage.damage or f"{footage.path}: ends before frame {start}")
    return range(start, footage.length if end is None else min(end + 1, footage.length))


def _blur_notices(track: SavedTrack, frames: range, style: Style) -> list[str]:
    """What the user should know of the blur. A track that was cut short or begun late is refused."""
    stretches = whole_blurs(track, frames, style.absent)
    if (gaps := [each for each in stretches if each.reason == "untracked"]) and not style.allow_gaps:
        own = [each for each in gaps if each.label == gaps[0].label]
        raise InputError(
            f"{own[0].label!r} has no box in {sum(len(each.frames) for each in own)} frames, from frame "
            f"{own[0].frames[0]}, and would not be blurred there; track them, leave them out with --start and --end, "
            f"or if it is out of the picture there, say so with --absent {_listed(own[:5], ',')}"
        )
    by_cause: dict[tuple[str, str], list[Stretch]] = {}
    for stretch in stretches:
        by_cause.setdefault((stretch.label, stretch.reason), []).append(stretch)
    notices = [
        f"{'left sharp' if reason == 'untracked' else 'blurred whole'}, since {label!r} is {reason} there: "
        f"frames {_listed(own)}"
        for (label, reason), own in by_cause.items()
    ]
    if unseen := [each for each in stretches if each.reason != "untracked"]:
        notices.append(
            f"If a target is out of the picture there, say so with --absent {_listed(unseen[:1])}, or mark it absent "
            "in `keepsight ui`. If it is in the picture, give it a box there."
        )
    if not track.states_size:
        notices.append("The track does not record its frames' size, so it is taken to be made on a video of this size.")
    return notices


def _listed(stretches: list[Stretch], separator: str = ", ") -> str:
    spans = (stretch.frames for stretch in stretches)
    return separator.join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)
