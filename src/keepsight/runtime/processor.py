"""What the runtimes need to know about this machine."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import cv2
import numpy as np

from keepsight.errors import InputError
from keepsight.weights.exports import Manifest

_OPENCV_FEATURES = 512  # CV_HARDWARE_MAX_FEATURE
_ARENA_MAX = -8  # M_ARENA_MAX in glibc's malloc.h
_CHOSEN_THREADS: ContextVar[int | None] = ContextVar("threads", default=None)


@contextmanager
def limited_threads(count: int | None) -> Iterator[None]:
    """Networks that are opened inside keep to `count` threads. So, from now on, do the pools of the whole process."""
    if count is None:
        yield
        return
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"threads must be a whole number of at least 1; got {count!r}")
    from threadpoolctl import threadpool_limits

    count = int(count)
    cv2.setNumThreads(count)
    threadpool_limits(count, "blas")
    token = _CHOSEN_THREADS.set(count)
    try:
        yield
    finally:
        _CHOSEN_THREADS.reset(token)


def chosen_threads() -> int | None:
    return _CHOSEN_THREADS.get()


def thread_limit() -> int | None:
    """The caller's limit, or else the one that PyTorch and NumPy obey too."""
    if chosen := chosen_threads():
        return chosen
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(first) or None if first.isdecimal() else None


def return_free_memory() -> None:
    """glibc keeps what a thread has freed, even after that thread has ended."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def share_heaps() -> None:
    """glibc gives each thread a heap, and what one has freed serves no other. This lasts as long as the process."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_ARENA_MAX, 2)


def instruction_sets() -> list[object]:
    """What tells apart processors of one name, as virtual ones often are, and any cap that the user has set."""
    features = [feature for feature in range(_OPENCV_FEATURES) if cv2.checkHardwareSupport(feature)]
    return [platform.machine(), features, *map(os.environ.get, ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"))]


def runs_int8_fast() -> bool:
    """On other processors the runtimes emulate much of it, and its accuracy has not been measured there.

    With AVX2 alone it is about as fast as float32, in a quarter of the memory: see `benchmarks/speed.py precision`.
    """
    return platform.machine().lower() in ("x86_64", "amd64")


def measured_precision(manifest: Manifest) -> str | None:
    """The default for an export that vouches for int8. It vouches for no other reduced precision."""
    if manifest.default_precision is None:
        return None
    return manifest.default_precision if runs_int8_fast() else "float32"
