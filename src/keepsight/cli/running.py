"""A tracking run as the commands show it: progress on standard error, and outputs that survive being stopped."""

import itertools
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Never

import click
from tqdm import tqdm

from keepsight.media.sources import Source
from keepsight.tracking.following import Step
from keepsight.tracking.recording import Outputs, Recorder


def record(steps: Iterator[Step], source: Source, outputs: Outputs) -> None:
    """Write all steps. No output is touched until the first frame and its targets have been accepted."""
    steps = itertools.chain(iter([next(steps)]), steps)
    began, count = time.perf_counter(), 0
    with _terminate_as_interrupt(), Recorder(outputs, source.playback) as recorder, _bar(source, outputs) as bar:
        for step in steps:
            recorder.write(step)
            if count == 0:
                first = step.frame.index
            count += 1
            bar.update()
    seconds, dropped = time.perf_counter() - began, step.frame.index + 1 - first - count
    summary = f"tracked {count} frame{'s' * (count != 1)} in {seconds:.1f} s"
    click.echo(summary + (f", and dropped {dropped} to keep up" if dropped else ""), err=True)


def _bar(source: Source, outputs: Outputs) -> "tqdm[Never]":
    seconds = 0.1 if sys.stderr.isatty() else 10  # a log needs few updates
    among_rows = outputs.print_rows and sys.stdout.isatty()
    return tqdm(total=source.length, unit="frame", leave=False, delay=seconds, mininterval=seconds, disable=among_rows)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """`kill`, `timeout` and `docker stop` get the same orderly end as Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
