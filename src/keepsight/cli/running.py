"""A tracking run as the commands show it: progress on standard error, and outputs that survive being stopped."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import click

from keepsight.progress import progress
from keepsight.tracks.following import Step
from keepsight.tracks.recording import Outputs, recording

if TYPE_CHECKING:
    from keepsight.media.sources import Source
    from keepsight.tracks.guided import GuidedRun


def record(
    steps: Iterator[Step],
    source: "Source | GuidedRun",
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
