"""Reading and writing beside the tracker. FFmpeg and OpenCV release the interpreter lock, so threads suffice."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Generic, Self, TypeVar

Item = TypeVar("Item")


class ReadAhead(Generic[Item]):
    """Runs a generator in a thread, at most `depth` items ahead. Its error is raised after its last item.

    With `drop`, the generator never waits: a new item replaces the one not yet taken, unless that is the first.
    """

    def __init__(self, items: Generator[Item, None, None], depth: int = 2, *, drop: bool = False) -> None:
        self._items, self._depth, self._drop = items, depth, drop
        self._ready: deque[Item] = deque()
        self._changed = threading.Condition()
        self._error: BaseException | None = None
        self._finished = self._closed = self._first_taken = False
        # A daemon, so that a stalled camera cannot keep the program from ending.
        self._thread = threading.Thread(target=self._fill, name="keepsight-read", daemon=True)
        self._thread.start()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        with self._changed:
            # Windows delivers Ctrl-C only between waits.
            while not self._changed.wait_for(lambda: self._ready or self._finished, timeout=0.25):
                pass
            if not self._ready:
                raise self._error or StopIteration
            self._first_taken = True
            self._changed.notify_all()
            return self._ready.popleft()

    def close(self) -> None:
        """Stop the thread. If it is stuck in a read, it closes the generator itself once that returns."""
        with self._changed:
            self._closed = True
            self._ready.clear()
            self._changed.notify_all()
        self._thread.join(timeout=1)

    def _fill(self) -> None:
        try:
            with closing(self._items):
                for item in self._items:
                    if not self._offer(item):
                        break
        except BaseException as error:
            self._error = error
        with self._changed:
            self._finished = True
            self._changed.notify_all()

    def _offer(self, item: Item) -> bool:
        with self._changed:
            if not self._drop:
                self._changed.wait_for(lambda: len(self._ready) < self._depth or self._closed)
            elif len(self._ready) > (0 if self._first_taken else 1):
                self._ready.pop()
            if not self._closed:
                self._ready.append(item)
            self._changed.notify_all()
            return not self._closed


class WriteBehind(Generic[Item]):
    """Calls `write` on items in a thread, in order and at most `depth` behind. A later call raises its error."""

    def __init__(
        self, write: Callable[[Item], object], finish: Callable[[], object] | None = None, depth: int = 2
    ) -> None:
        self._write, self._finish, self._depth = write, finish, depth
        self._pending: deque[Future[object]] = deque()
        self._worker = ThreadPoolExecutor(1, "keepsight-write")

    def put(self, item: Item) -> None:
        self._pending.append(self._worker.submit(self._write, item))
        if len(self._pending) > self._depth:
            self._pending.popleft().result()

    def close(self) -> None:
        """Wait until everything has been written. `finish` runs in the thread too, where Ctrl-C cannot cut it short."""
        if self._finish is not None:
            self._pending.append(self._worker.submit(self._finish))
        self._worker.shutdown()
        while self._pending:
            self._pending.popleft().result()
