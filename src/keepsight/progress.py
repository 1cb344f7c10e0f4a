"""Progress on standard error: a bar on a terminal, and a whole line now and then in a log."""

import sys
import time
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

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
) -> Generator[Item, None, None]:
    """The items, counted from `done` as they are used. `note` gives more text to show."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(desc=title, total=total, initial=done, unit=unit, leave=False, delay=0.1) as bar:
            for item in items:
                yield item
                bar.set_postfix_str(note(), refresh=False)
                bar.update()
        return
    began = shown = time.monotonic()
    for count, item in enumerate(items, done + 1):
        yield item
        if (now := time.monotonic()) - shown >= LINE_SECONDS:
            from tqdm import tqdm  # a short run need not wait for this

            shown, form = now, _LINE if total and count <= total else _OPEN_ENDED_LINE
            line = tqdm.format_meter(
                count, total, now - began, prefix=title, unit=f" {unit}", bar_format=form, postfix=note(), initial=done
            )
            print(line, file=sys.stderr, flush=True)


def say(message: str) -> None:
    """A line on standard error that does not tear a bar."""
    from tqdm import tqdm

    tqdm.write(message, sys.stderr)
