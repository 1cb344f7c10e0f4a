"""The file in which `keepsight ui` keeps its work: an SQLite database, so that every change is atomic.

Rows are never changed. Each records the edit that made it (`born`) and the one that replaced it (`died`), and the
views show the rows that are alive at edit `head`. Undo and redo only move `head`.
"""

import dataclasses
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from keepsight.errors import InputError, KeepsightError

SUFFIX = ".keepsight"
VERSION = 1
TABLES = ("targets", "absences", "boxes")
_APPLICATION = int.from_bytes(b"kpst")
_SIGNATURE = b"SQLite format 3\0"
_LIFE = "born INTEGER NOT NULL, died INTEGER"
_SCHEMA = [
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {VERSION}",
    "CREATE TABLE video (name TEXT, width INTEGER, height INTEGER, length INTEGER, rate REAL, fingerprint TEXT)",
    "CREATE TABLE history (oldest INTEGER, head INTEGER, newest INTEGER, owner TEXT)",
    "INSERT INTO history VALUES (0, 0, 0, NULL)",
    f"CREATE TABLE all_targets (target INTEGER, label TEXT, {_LIFE})",
    f"CREATE TABLE all_absences (target INTEGER, first INTEGER, last INTEGER, {_LIFE})",
    # `origin` is the keyframe that a box was tracked from, which for a keyframe is itself.
    "CREATE TABLE all_boxes (target INTEGER, frame INTEGER, origin INTEGER, time REAL, x REAL, y REAL, w REAL, h REAL,"
    f" score REAL, visible INTEGER, polygon BLOB, mask BLOB, {_LIFE})",
    "CREATE INDEX by_frame ON all_boxes (target, frame)",
    "CREATE INDEX by_origin ON all_boxes (target, origin, frame)",
    "CREATE INDEX keyframes ON all_boxes (target, frame) WHERE origin = frame",
    "CREATE INDEX replaced ON all_boxes (died) WHERE died IS NOT NULL",
    *(
        f"CREATE VIEW {table} AS SELECT rowid AS id, * FROM all_{table} WHERE born <= (SELECT head FROM history)"
        " AND (died IS NULL OR died > (SELECT head FROM history))"
        for table in TABLES
    ),
]


@dataclass(frozen=True)
class VideoFacts:
    name: str
    width: int
    height: int
    length: int  # frames
    rate: float  # nominal frames a second
    fingerprint: str


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def open_work(path: Path, video: VideoFacts) -> sqlite3.Connection:
    """Open the work on this video, or begin it. Any other file is refused and left as it is."""
    with storage_errors(path):
        is_new = not path.exists() or (path.is_file() and not path.stat().st_size)
        connection = _begin(_connect(path), video) if is_new else _open_existing(path)
        try:
            check_video(path, read_video(connection), video)
        except InputError as error:
            connection.close()
            raise InputError(f"{error}; choose another file with --work") from None
        return connection


def temporary_work(video: VideoFacts | None = None) -> sqlite3.Connection:
    """It spills to disk as it grows, and vanishes when closed."""
    return _begin(_connect(""), video)


def copy_work(path: Path) -> sqlite3.Connection:
    """A temporary copy, which the page's further edits cannot disturb."""
    with storage_errors(path), closing(_open_existing(path)) as original:
        original.backup(copy := _connect(""))
        return copy


def read_video(connection: sqlite3.Connection) -> VideoFacts | None:
    row = connection.execute("SELECT * FROM video").fetchone()
    return VideoFacts(*row) if row else None


def check_video(path: Path, saved: VideoFacts | None, video: VideoFacts) -> None:
    """A video may have been renamed or moved."""
    if saved is not None and dataclasses.replace(saved, name=video.name) != video:
        if saved.fingerprint == video.fingerprint and saved.rate != video.rate:
            raise InputError(f"{path}: was made with --fps {saved.rate:g}")
        size = f"{saved.width}x{saved.height}, {saved.length} frames"
        raise InputError(f"{path}: was made on another video, then called {saved.name} ({size})")


@contextmanager
def storage_errors(name: object) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:  # such as a full disk
        raise KeepsightError(f"{name}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{name}: is damaged ({error})") from error


def _connect(path: Path | str) -> sqlite3.Connection:
    # An absolute path cannot be taken for one of SQLite's special names.
    return sqlite3.connect(path and Path(path).absolute(), check_same_thread=False)


def _begin(connection: sqlite3.Connection, video: VideoFacts | None) -> sqlite3.Connection:
    with connection:
        for statement in ("BEGIN", *_SCHEMA):
            connection.execute(statement)
        if video is not None:
            connection.execute("INSERT INTO video VALUES (?, ?, ?, ?, ?, ?)", dataclasses.astuple(video))
    return connection


def _open_existing(path: Path) -> sqlite3.Connection:
    problem = "is not a file of `keepsight ui`"
    if is_database(path):
        connection = _connect(path)
        (application,), (version,) = (
            connection.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
        )
        if (application, version) == (_APPLICATION, VERSION):
            return connection
        connection.close()
        if application == _APPLICATION:
            problem = f"is of format version {version}, and this keepsight reads version {VERSION}"
    raise InputError(f"{path}: {problem}")
