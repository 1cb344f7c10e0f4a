"""Progress on standard error: a bar on a terminal, and a whole line now and then in a log."""

import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")
LINE_SECONDS = 10.0
_LINE = "{desc}: {n_fmt}/{total_fmt} ({percentage:.0f}%), {rate_fmt}, {remaining} left{postfix}"
_OPEN_ENDED_LINE = "{desc}: {n_fmt}, {rate_fmt}{postfix}"


def progress(
    items: Iterable[Item],
    total: int | None,
    title: str,
    *,
    unit: str = "frame",
    done: int = 0,
    note: Callable[[], str] = str,
    bar: bool = True,
) -> Generator[Item, None, None]:
    """The items, counted from `done` as they are used. `note` gives more text to show.

    Without `bar` a terminal gets lines too, which suits processes that share one.
    """
    if bar and sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(desc=title, total=total, initial=done, unit=unit, leave=False, delay=0.1) as shown:
            for item in items:
                yield item
                shown.set_postfix_str(note(), refresh=False)
                shown.update()
        return
    began, count, ended = time.monotonic(), done, threading.Event()

    def report() -> None:  # in a thread, since one item may take long
        while not ended.wait(LINE_SECONDS):
            from tqdm import tqdm  # a short run need not wait for this

            form = _LINE if total and count <= total else _OPEN_ENDED_LINE
            seconds = time.monotonic() - began
            style: dict[str, Any] = {"prefix": title, "unit": f" {unit}", "bar_format": form, "postfix": note()}
            say(tqdm.format_meter(count, total or 0, seconds, initial=done, **style))

    threading.Thread(target=report, name="keepsight-progress", daemon=True).start()
    try:
        for item in items:
            yield item
            count += 1
    finally:
        ended.set()


def say(message: str) -> None:
    """A line on standard error that does not tear a bar."""
    from tqdm import tqdm

    tqdm.write(message, sys.stderr)
