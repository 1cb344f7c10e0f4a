"""The work file as the page's threads share it."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keepsight.errors import KeepsightError
from keepsight.formats.work_file import VideoFacts, open_work, snapshot, storage_errors
from keepsight.tracks.work import WorkFile

COMMIT_INTERVAL = 0.5  # seconds of tracking that a crash can cost


class Storage:
    """The last program to open a file owns it. That keeps two from mixing their edits, and leaves no stale lock."""

    def __init__(self, path: Path, video: VideoFacts) -> None:
        self.path, self._work = path, WorkFile(open_work(path, video))
        self._lock, self._owner = threading.RLock(), secrets.token_hex(8)
        self._committed = time.monotonic()
        with self.reading() as work, work.connection:
            work.query("UPDATE history SET owner = ?", self._owner)

    @contextmanager
    def reading(self) -> Iterator[WorkFile]:
        with self._lock, storage_errors(self.path):
            yield self._work

    @contextmanager
    def writing(self, *, hurried: bool = False) -> Iterator[WorkFile]:
        """All or nothing. A `hurried` change may wait for a later one to commit it."""
        with self.reading() as work:
            if not hurried:
                work.connection.commit()  # or a refusal would take a run's latest boxes with it
            try:
                owned = work.connection.execute("UPDATE history SET owner = owner WHERE owner = ?", (self._owner,))
                if not owned.rowcount:
                    raise KeepsightError(f"{self.path}: another keepsight ui has opened it since; go on there")
                yield work
                if not hurried or time.monotonic() > self._committed + COMMIT_INTERVAL:
                    work.connection.commit()
                    self._committed = time.monotonic()
            except BaseException:
                work.connection.rollback()
                raise

    def snapshot(self) -> WorkFile:
        with self.reading() as work:
            work.connection.commit()
            return WorkFile(snapshot(work.connection))

    def commit(self) -> None:
        with self.reading() as work, work.connection:
            pass

    def close(self) -> None:
        with self.reading() as work:
            work.connection.close()
