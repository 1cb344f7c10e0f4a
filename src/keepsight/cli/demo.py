"""`keepsight demo`."""

import shlex
from pathlib import Path

import click

from keepsight.cli.options import tracker_option, weights_option
from keepsight.cli.running import record
from keepsight.formats.destinations import check_destinations
from keepsight.geometry.boxes import Box, iou
from keepsight.loading import create
from keepsight.media.sources import open_source
from keepsight.media.synthetic import SyntheticClip
from keepsight.tracks.following import Step, follow
from keepsight.tracks.recording import Outputs
from keepsight.tracks.targets import Target

_LABEL = "ladybird"


@click.command()
@click.option("--folder", type=click.Path(path_type=Path), default=".", help="Where to write. Default: here.")
@click.option("--frames", "length", type=click.IntRange(2), default=240, show_default=True, help="The clip's length.")
@tracker_option
@weights_option
def demo(folder: Path, length: int, tracker: str, weights: Path | None) -> None:
    """Generate a short clip and track it.

    Writes keepsight-demo-clip.mp4 and the annotated keepsight-demo.mp4, in place of those of an earlier demo.
    """
    clip_path, video = folder / "keepsight-demo-clip.mp4", folder / "keepsight-demo.mp4"
    check_destinations([clip_path, video], inputs=[weights] if weights else [], overwrite=True)
    follower = create(tracker, weights=weights)
    clip = SyntheticClip(length, 960, 540)
    clip.write(clip_path)
    box = Box(*map(round, clip.box(0)))
    overlaps = []

    def scored(step: Step) -> Step:
        overlaps.append(iou(step.results[_LABEL].box, clip.box(step.frame.index)))
        return step

    with open_source(clip_path, ahead=True) as frames:
        record(map(scored, follow(frames, {_LABEL: Target(box)}, follower)), frames, Outputs(video=video))
    click.echo(f"Wrote {video}. Mean overlap with the true boxes: {sum(overlaps[1:]) / (length - 1):.2f}")
    command = ["keepsight", "track", str(clip_path), "--box", ",".join(map(str, box)), "--output", "track.csv"]
    click.echo(f"To get the track as a table: {shlex.join(command)}")
