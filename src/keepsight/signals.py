"""The signals that ask a program to end."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

# `kill`, `timeout` and `docker stop` send the first, a closed terminal the second, and Windows' Ctrl-Break the third.
_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def terminate_as_interrupt() -> Iterator[None]:
    """A request to terminate gets the same orderly end as Ctrl-C."""
    owner, asked = os.getpid(), False

    def interrupt(number: int, _frame: FrameType | None) -> None:
        nonlocal asked
        if os.getpid() != owner:  # a forked worker has no outputs, and its parent expects it to die
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif not asked:  # a closing terminal signals twice, which must not cut the ending short
            asked = True
            raise KeyboardInterrupt

    with _handled(_TERMINATIONS, interrupt):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Signals wait until the block, which should be short, has ended."""
    waiting: list[int] = []
    try:
        with _handled([signal.SIGINT, *_TERMINATIONS], lambda number, _: waiting.append(number)):
            yield
    finally:
        for number in waiting:
            signal.raise_signal(number)


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Only the main thread gets signals. One that is ignored, as under `nohup`, stays so."""
    if threading.current_thread() is not threading.main_thread():
        numbers = ()
    heeded = [number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    previous = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
