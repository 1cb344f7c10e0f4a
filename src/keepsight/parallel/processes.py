"""Running jobs in this process or in a pool of others."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any, TypeVar

import cv2

from keepsight.errors import KeepsightError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
# Each process makes one worker from the name of its device, so that a tracker stays loaded from job to job.
WorkerClass = Callable[[str], Callable[[Job], Outcome]]

_device = "cpu"  # of this process, if it is in a pool


def run_here(kind: WorkerClass[Job, Outcome], jobs: Sequence[Job], device: str) -> Generator[Outcome, None, None]:
    yield from map(kind(device), jobs)


def run_in_processes(
    kind: WorkerClass[Job, Outcome], jobs: Sequence[Job], devices: Sequence[str]
) -> Generator[Outcome, None, None]:
    """One process for each entry of `devices`. They divide the CPU's cores between them."""
    context = multiprocessing.get_context("spawn")
    places = context.SimpleQueue()
    for place in range(len(devices)):
        places.put(place)
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(len(devices), context, _start_process, (places, devices)) as pool:
        try:
            for future in as_completed([pool.submit(run_job, kind, job) for job in jobs]):
                yield future.result()
        except BrokenProcessPool as error:
            raise KeepsightError(
                "a worker died, perhaps out of memory; finished work is kept, so run again with fewer --workers"
            ) from error
        except BaseException:
            # Leaving the pool would wait for every job.
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()
            raise


def run_job(kind: WorkerClass[Job, Outcome], job: Job, device: str | None = None) -> Outcome:
    return _worker(kind, device or _device)(job)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _worker(kind: WorkerClass[Any, Any], device: str) -> Callable[[Any], Any]:
    return kind(device)


def _start_process(places: "multiprocessing.SimpleQueue[int]", devices: Sequence[str]) -> None:
    global _device
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    place = places.get()
    threads = max(usable_cores() // len(devices), 1)
    if hasattr(os, "sched_setaffinity"):  # OpenVINO sizes its thread pool by this
        cores = sorted(os.sched_getaffinity(0))
        mine = cores[place % len(cores) :: len(devices)]
        os.sched_setaffinity(0, mine)
        threads = len(mine)
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    cv2.setNumThreads(threads)
    _device = devices[place]


def _end_with_parent() -> None:
    """Or the workers of a killed run would go on writing, and then wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
