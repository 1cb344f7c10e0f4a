"""Running contestants in turns on the same frames, so that a change in the machine's pace falls on all alike.

Each has a process of its own, which gives it its own thread pools and its own figure for memory.
"""

import math
import multiprocessing
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from keepsight.arrays import Floats, Image
from keepsight.errors import InputError
from keepsight.loading import create
from keepsight.media.sources import open_source
from keepsight.progress import progress
from keepsight.timing.machine import peak_memory
from keepsight.timing.stages import Stages, timed_frames

WARM_UP_FRAMES = 5  # by then the runtimes have settled, and ODTrack has all its templates
ROUNDS = 5
_PAUSE = 0.05  # seconds between turns, in which the last contestant's threads stop spinning


class Contestant(NamedTuple):
    """The fields are those of `keepsight.create`."""

    name: str
    weights: Path | None = None
    device: str = "cpu"
    runtime: str | None = None
    precision: str | None = None


@dataclass
class Timing:
    contestant: Contestant
    description: str  # of the runtime, device and precision in use; empty without a network
    frames: list[Stages] = field(default_factory=list)
    memory: int | None = None  # the process's peak, in bytes


def race(contestants: Sequence[Contestant], source: str, region: Floats, frames: int) -> list[Timing]:
    """Time each on up to `frames` frames after the warm-up. One that turns out to equal an earlier one is left out."""
    with ExitStack() as stack:
        lanes: dict[tuple[Any, ...], tuple[ProcessPoolExecutor, Timing]] = {}
        for contestant in contestants:
            lane = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            description = lane.submit(_start, contestant, source, region).result()
            key = contestant.name, contestant.weights, description
            if lanes.setdefault(key, (lane, Timing(contestant, description)))[0] is not lane:
                lane.shutdown()
        turn = math.ceil(frames / ROUNDS)
        for done in progress(range(0, frames, turn), math.ceil(frames / turn), "timed", unit="round"):
            for lane, timing in lanes.values():
                time.sleep(_PAUSE)
                stages, timing.memory = lane.submit(_take_turn, min(turn, frames - done)).result()
                timing.frames += stages
                if not timing.frames:
                    raise InputError(f"{source}: timing needs more than {1 + WARM_UP_FRAMES} frames")
    return [timing for _, timing in lanes.values()]


def images_of(source: str) -> Iterator[Image]:
    with open_source(source) as frames:
        if frames.live:
            raise InputError(f"{frames.name}: a live source cannot give every tracker the same frames; use a file")
        yield from (frame.image for frame in frames)


_run: Iterator[Stages]  # in a contestant's process


def _start(contestant: Contestant, source: str, region: Floats) -> str:
    global _run
    images = images_of(source)
    first, tracker = next(images), create(**contestant._asdict())
    tracker.init(first, region)
    _run = timed_frames(tracker, images)
    _take_turn(WARM_UP_FRAMES)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C would give an idle process a traceback; its parent ends it
    return getattr(getattr(tracker.method, "network", tracker.method), "description", "")


def _take_turn(frames: int) -> tuple[list[Stages], int | None]:
    return list(islice(_run, frames)), peak_memory()
