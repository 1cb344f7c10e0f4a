"""Running one sequence, in this process or in a pool of others."""

import multiprocessing
import os
import signal
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from typing import NamedTuple

import cv2

from keepsight.datasets import Sequence
from keepsight.errors import KeepsightError
from keepsight.evaluation.follower import Follower
from keepsight.evaluation.protocols import Protocol
from keepsight.evaluation.protocols.base import Files
from keepsight.evaluation.specs import TrackerSpec
from keepsight.evaluation.store import Timing
from keepsight.tracker import Tracker


class Job(NamedTuple):
    number: int
    spec: TrackerSpec
    protocol: Protocol
    sequence: Sequence


class Outcome(NamedTuple):
    """A job's files come back to be written, so workers need no access to the results folder."""

    number: int
    files: Files
    timing: Timing
    error: str | None = None


Outcomes = Generator[Outcome, None, None]


class Worker:
    """Keeps the last tracker loaded. Failing to load one ends the evaluation; failing on a sequence does not."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._loaded: tuple[TrackerSpec, Tracker] | None = None

    def run(self, job: Job) -> Outcome:
        if self._loaded is None or self._loaded[0] != job.spec:
            self._loaded = None
            self._loaded = job.spec, job.spec.create(self._device)
            # The job carries the identity under which its results will be filed; a copy works it out afresh.
            if replace(job.spec).identity["weights_sha256"] != job.spec.identity["weights_sha256"]:
                raise KeepsightError(f"{job.spec.label}: the weights are not those with which this run began")
        follower = Follower(self._loaded[1].spawn(), job.spec.masks)
        try:
            files, problem = job.protocol.run(follower, job.sequence), None
        except Exception as error:
            files, problem = {}, _one_line(error)
        return Outcome(job.number, files, Timing(sum(follower.update_seconds), len(follower.update_seconds)), problem)


def run_here(jobs: list[Job], device: str) -> Outcomes:
    worker = Worker(device)
    return (worker.run(job) for job in jobs)


def run_in_processes(jobs: list[Job], devices: list[str]) -> Outcomes:
    """One process for each entry of `devices`. They divide the CPU's cores between them."""
    context = multiprocessing.get_context("spawn")
    places = context.SimpleQueue()
    for place in range(len(devices)):
        places.put(place)
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(len(devices), context, _start_worker, (places, devices)) as pool:
        try:
            for future in as_completed([pool.submit(_run_job, job) for job in jobs]):
                yield future.result()
        except BrokenProcessPool as error:
            raise KeepsightError(
                "a worker died, perhaps out of memory; finished sequences are kept, so run again with fewer --workers"
            ) from error
        except BaseException:
            # Leaving the pool would wait for every sequence.
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()
            raise


_worker: Worker | None = None


def _start_worker(places: "multiprocessing.SimpleQueue[int]", devices: list[str]) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    place = places.get()
    threads = max((os.cpu_count() or 1) // len(devices), 1)
    if hasattr(os, "sched_setaffinity"):  # OpenVINO sizes its thread pool by this
        cores = sorted(os.sched_getaffinity(0))
        mine = cores[place % len(cores) :: len(devices)]
        os.sched_setaffinity(0, mine)
        threads = len(mine)
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    cv2.setNumThreads(threads)
    _worker = Worker(devices[place])


def _run_job(job: Job) -> Outcome:
    assert _worker is not None
    return _worker.run(job)


def _one_line(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, KeepsightError) else f"{type(error).__name__}: {text}"
