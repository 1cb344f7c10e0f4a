"""`keepsight track`."""

from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from keepsight.cli.options import PATH, overwrite_option, refine_option, tracker_arguments, tracker_options
from keepsight.cli.running import record
from keepsight.cli.sources import POSITION, box_format_option, fps_option, open_footage, silence_opencv, video_options
from keepsight.errors import DamagedFramesError, InputError
from keepsight.formats.box_text import BoxFormat, parse_region
from keepsight.formats.drafts import unfinished
from keepsight.formats.keyframe_text import read_keyframes
from keepsight.loading import create
from keepsight.media.encoding import Quality
from keepsight.media.images import read_mask
from keepsight.media.moments import Position
from keepsight.media.sources import frame_number, open_source, source_paths
from keepsight.progress import progress
from keepsight.runtime.processor import share_heaps
from keepsight.tracks.following import Keyframe, follow
from keepsight.tracks.preview import check_window, previewed
from keepsight.tracks.recording import Outputs
from keepsight.tracks.targets import BoxRows, Target, labelled, read_targets


@click.command()
@click.argument("source")
@click.option("--box", "boxes", multiple=True, metavar="X,Y,W,H", help="A target; 8 numbers are a polygon. Repeatable.")
@click.option("--start-mask", "start_masks", multiple=True, type=PATH, help="A target as a mask image. Repeatable.")
@click.option("--box-file", "box_files", multiple=True, type=PATH, help="A text file with a target on each row.")
@click.option("--box-rows", type=click.Choice(["targets", "frames"]), help="What the box file's rows are.")
@box_format_option
@click.option("--label", "labels", multiple=True, help="A name for each target, in order. Default: 1, 2, ...")
@click.option("--start", type=POSITION, default=0, help="The boxes' frame: a number from 0, or a time.")
@click.option("--end", type=POSITION, help="The last frame to track, by number or time.")
@click.option("--keyframes", type=PATH, help="A text file with boxes at several frames: frame,x,y,w,h.")
@click.option("--both-ways", is_flag=True, help="Also track backwards from each target's first box, to frame 0.")
@refine_option
@fps_option
@click.option("--output", "-o", type=PATH, help="The CSV file. Default: standard output.")
@click.option("--video", type=PATH, help="Write an annotated video: .mp4, .mov, .mkv or .webm.")
@video_options
@click.option("--masks", type=PATH, metavar="DIR", help="Write a mask for each frame as a PNG.")
@click.option("--rotated", is_flag=True, help="Add the corners of a rotated box to the CSV.")
@click.option("--segmenter", help="What outlines the target for --masks and --rotated: light (default) or sam2.")
@click.option("--show", is_flag=True, help="Watch in a window, if the installed OpenCV has windows.")
@click.option("--resume", is_flag=True, help="Go on from the rows that an interrupted run left in --output.")
@overwrite_option
@tracker_options
def track(
    source: str,
    boxes: tuple[str, ...],
    start_masks: tuple[Path, ...],
    box_files: tuple[Path, ...],
    box_rows: BoxRows | None,
    box_format: BoxFormat,
    labels: tuple[str, ...],
    start: Position,
    end: Position | None,
    keyframes: Path | None,
    both_ways: bool,
    refine: bool,
    fps: float | None,
    output: Path | None,
    video: Path | None,
    quality: Quality,
    sound: bool,
    masks: Path | None,
    rotated: bool,
    segmenter: str | None,
    show: bool,
    resume: bool,
    overwrite: bool,
    **options: Any,
) -> None:
    """Follow targets through a video.

    SOURCE is a video file, a folder of frames, a camera's number or a stream's URL. Boxes are in pixels from the top
    left corner of the picture as a player shows it. To draw them instead, use `keepsight ui`.
    """
    silence_opencv()
    share_heaps()
    start = frame_number(source, start, fps)
    targets = [Target(parse_region(text, box_format)) for text in boxes]
    targets += [Target(read_mask(path), origin=str(path)) for path in start_masks]
    for path in box_files:
        targets += read_targets(path, start=start, box_format=box_format, rows_are=box_rows)
    if not targets and not keyframes:
        raise InputError(
            "say what to track, with --box X,Y,W,H, --box-file, --start-mask or --keyframes; "
            "or draw the box in your browser, with: keepsight ui VIDEO"
        )
    if not targets and (start or len(labels) > 1):
        raise InputError("keyframes state their own frames and labels; --start and further labels go with --box")
    by_label = labelled(targets, labels) if targets else {}
    rows = read_keyframes(keyframes, box_format) if keyframes else []

    csv = None if output == Path("-") else output
    if resume and csv is None:
        raise InputError("--resume goes on in a CSV file; name it with --output")
    resume = resume and csv is not None and unfinished(csv).is_file()
    outputs = Outputs(
        csv,
        video,
        masks,
        rotated,
        print_rows=csv is None,
        resume=resume,
        quality=quality,
        sound=Path(source) if sound else None,
    )
    inputs = [*source_paths(source), *start_masks, *box_files, *([keyframes] if keyframes else [])]
    inputs += [weights, *weights.rglob("*")] if (weights := options["weights"]) else []
    outputs.check(inputs, targets=len({*by_label, *(row.label for row in rows)} - {None}), overwrite=overwrite)
    if show:
        check_window()

    # Loading comes first, or a live source would go stale meanwhile.
    arguments = tracker_arguments(**options, segmenter=segmenter or "light")
    follower = create(**arguments, masks=bool(masks or rotated or segmenter))
    watched = previewed if show else iter
    if not (keyframes or both_ways or refine or resume):
        with open_source(source, start=start, end=end, fps=fps, ahead=True) as frames:
            record(watched(follow(frames, by_label, follower)), frames, outputs)
        return
    # A plain run need not wait for these.
    from keepsight.tracks.guided import GuidedRun
    from keepsight.tracks.keyframes import gather_guidance
    from keepsight.tracks.refined import refined

    with open_footage(source, fps) as footage:
        starts = {label: Keyframe(start, target, start) for label, target in by_label.items()}
        only, *others = [*by_label] or labels or ["1"]
        guides = gather_guidance(
            footage, starts, rows, keyframes, unnamed=None if others else only, both_ways=both_ways
        )
        run = GuidedRun(footage, guides, None if end is None else frame_number(source, end, fps))
        if resume:
            click.echo(f"going on from frame {run.resume(outputs)}", err=True)
            outputs = replace(outputs, video=None)
        finish = partial(refined, footage=footage, guides=guides, tracker=follower, images=bool(outputs.video))
        with (
            closing(run.steps(follower, partial(progress, title="backwards"))) as steps,
            suppress(DamagedFramesError) if resume and video else nullcontext(),  # drawing will tell
        ):
            record(watched(steps), run, outputs, finish if refine else iter)
    if resume and video:
        from keepsight.cli.render import render_track

        span = {"start": guides[0].keyframes[0].back_to, "end": end, "fps": fps}
        files = {"source": source, "track": csv, "masks": masks, "output": video, "overwrite": True}
        click.get_current_context().invoke(render_track, **files, **span, quality=quality, sound=sound)
