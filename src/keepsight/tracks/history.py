"""Rows of the work file that come and go with edits, so that these can be undone."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from keepsight.formats.work_schema import COLUMNS

UNDO_DEPTH = 200


class History:
    """Changes belong to the latest edit, and last once the connection is committed."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._edit: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def query(self, statement: str, *values: object) -> list[Any]:
        return self.connection.execute(statement, values).fetchall()

    def begin_edit(self) -> None:
        """Later changes are undone together. What could have been redone is dropped, and so is the far past."""
        self.drop_redo()
        edit = self.head() + 1
        for table in COLUMNS:
            self.query(f"DELETE FROM all_{table} WHERE died <= ?", edit - UNDO_DEPTH)
        self.query("UPDATE history SET head = ?, newest = ?, oldest = max(oldest, ?)", edit, edit, edit - UNDO_DEPTH)

    def drop_redo(self) -> None:
        ((head, newest),) = self.query("SELECT head, newest FROM history")
        for table in COLUMNS if newest > head else ():
            self.query(f"DELETE FROM all_{table} WHERE born > ?", head)
            self.query(f"UPDATE all_{table} SET died = NULL WHERE died > ?", head)
        self.query("UPDATE history SET newest = head")

    def head(self) -> int:
        """The number of the latest edit that is not undone."""
        return int(self.query("SELECT head FROM history")[0][0])

    @contextmanager
    def amending(self, edit: int) -> Iterator[None]:
        """Changes belong to an earlier edit. No edit since then may have touched the tables that they touch."""
        self._edit = edit
        try:
            yield
        finally:
            self._edit = None

    def travel(self, edits: int) -> None:
        """-1 is undo and 1 is redo."""
        self.query("UPDATE history SET head = max(oldest, min(newest, head + ?))", edits)

    def _add(self, table: str, *values: object) -> None:
        into = f"all_{table} ({COLUMNS[table]}, born)"
        self.query(
            f"INSERT INTO {into} SELECT {'?, ' * len(values)}coalesce(?, head) FROM history", *values, self._edit
        )

    def _remove(self, table: str, condition: str, *values: object) -> None:
        died, chosen = "(SELECT coalesce(?, head) FROM history)", f"(SELECT id FROM {table} WHERE {condition})"
        self.query(f"UPDATE all_{table} SET died = {died} WHERE rowid IN {chosen}", self._edit, *values)
