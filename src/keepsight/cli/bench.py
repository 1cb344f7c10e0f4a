"""`keepsight bench`."""

import tempfile
from pathlib import Path

import click
import numpy as np

from keepsight.errors import InputError
from keepsight.formats.box_text import parse_region
from keepsight.media.synthetic import SyntheticClip
from keepsight.timing.lineup import line_up
from keepsight.timing.machine import describe_processor
from keepsight.timing.race import WARM_UP_FRAMES, race
from keepsight.timing.table import LEGEND, format_table

CLIP_SIZE = 1280, 720


@click.command()
@click.argument("source", required=False)
@click.option("--box", metavar="X,Y,W,H", help="The target in the first frame of SOURCE.")
@click.option("--tracker", "names", multiple=True, help="See `keepsight list`. Repeatable.")
@click.option("--weights", multiple=True, type=click.Path(path_type=Path), help="The n-th is for the n-th --tracker.")
@click.option("--runtime", "runtimes", multiple=True, help="Also time this runtime. Repeatable.")
@click.option("--precision", "precisions", multiple=True, help="Also time this precision. Repeatable.")
@click.option("--device", default="cpu", show_default=True, help="cpu, or a PyTorch device such as cuda.")
@click.option("--frames", type=click.IntRange(1), default=50, show_default=True, help="How many to time.")
def bench(
    source: str | None,
    box: str | None,
    names: tuple[str, ...],
    weights: tuple[Path, ...],
    runtimes: tuple[str, ...],
    precisions: tuple[str, ...],
    device: str,
    frames: int,
) -> None:
    """Time trackers and runtimes side by side, with eager PyTorch and OpenCV's CSRT as baselines.

    They take turns on SOURCE, a video or a folder of frames, or else on a generated 720p video.
    """
    if (source is None) != (box is None):
        raise InputError("give SOURCE and --box together, or neither")
    contestants = line_up(names, weights, device, runtimes, precisions)
    if source is not None and box is not None:
        timings = race(contestants, source, parse_region(box), frames)
    else:
        with tempfile.TemporaryDirectory() as folder:
            clip = SyntheticClip(1 + WARM_UP_FRAMES + frames, *CLIP_SIZE)
            clip.write(path := Path(folder, "clip.mp4"))
            timings = race(contestants, str(path), np.array(clip.box(0)), frames)
    video = source or "a generated {}x{} video".format(*CLIP_SIZE)
    click.echo(f"{describe_processor()}; {len(timings[0].frames)} frames of {video}\n")
    click.echo(f"{format_table(timings)}\n\n{LEGEND}")
