"""A tracking run as the commands show it: progress on standard error, and outputs that survive being stopped."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import click

from keepsight.errors import InputError
from keepsight.loading import create
from keepsight.media.frames import Playback
from keepsight.progress import progress
from keepsight.tracker import Tracker
from keepsight.tracks.following import Step
from keepsight.tracks.recording import Outputs, recording


class Extent(Protocol):
    """What is known of the frames before they come."""

    @property
    def playback(self) -> Playback: ...

    @property
    def length(self) -> int | None: ...


def load_tracker(
    name: str,
    weights: Path | None,
    settings: dict[str, Any],
    runtime: dict[str, Any],
    segmenter: str | None,
    masks: bool,
) -> Tracker:
    check_settings(settings, runtime)
    return create(name, weights=weights, masks=masks, segmenter=segmenter or "light", **runtime, **settings)


def check_settings(settings: dict[str, Any], runtime: dict[str, Any]) -> None:
    if taken := settings.keys() & {*runtime, "name", "weights", "color", "masks", "segmenter"}:
        raise InputError(f"{taken.pop()} is not a setting of a tracker, so --set cannot change it")


def record(
    steps: Iterator[Step],
    source: Extent,
    outputs: Outputs,
    finish: Callable[[Iterator[Step]], Iterator[Step]] = iter,
) -> None:
    """Write all steps, as `finish` passes them on.

    No output is touched until the first frame and its targets have been accepted.
    """
    began, count, dropped = time.perf_counter(), 0, 0
    steps = itertools.chain(iter([*itertools.islice(steps, 1)]), steps)
    among_rows = outputs.print_rows and sys.stdout.isatty()
    with recording(outputs, source.playback) as write:
        for step in finish(steps if among_rows else progress(steps, source.length, "tracking")):
            write(step)
            if count == 0:
                first = step.frame.index
            count, dropped = count + 1, step.frame.index - first - count
    summary = f"tracked {count} frame{'s' * (count != 1)} in {time.perf_counter() - began:.1f} s"
    click.echo(summary + (f", and dropped {dropped} to keep up" if dropped else ""), err=True)
