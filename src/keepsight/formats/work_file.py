"""The file in which `keepsight ui` keeps its work: an SQLite database, so that every change is atomic."""

import dataclasses
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from keepsight.errors import InputError, KeepsightError
from keepsight.formats.work_schema import APPLICATION, STEPS, VERSION

SUFFIX = ".keepsight"
_SIGNATURE = b"SQLite format 3\0"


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
    """Open the work on this video in the current version, or begin it. Any other file is refused and left as it is."""
    with storage_errors(path):
        is_new = not path.exists() or (path.is_file() and not path.stat().st_size)
        connection = _begin(_connect(path), video) if is_new else _open_existing(path)
        try:
            check_video(path, read_video(connection), video)
        except InputError as error:
            connection.close()
            raise InputError(f"{error}; choose another file with --work") from None
        _migrate(connection)
        with connection:
            connection.execute("UPDATE video SET length = ?", (video.length,))
        return connection


def temporary_work(video: VideoFacts | None = None) -> sqlite3.Connection:
    """It spills to disk as it grows, and vanishes when closed."""
    return _begin(_connect(""), video)


def copy_work(path: Path) -> sqlite3.Connection:
    """A temporary copy in the current version. The file itself stays as it is."""
    with storage_errors(path), closing(_open_existing(path)) as original:
        return snapshot(original)


def snapshot(original: sqlite3.Connection) -> sqlite3.Connection:
    """A temporary copy, which further edits cannot disturb."""
    original.backup(copy := _connect(""))
    _migrate(copy)
    return copy


def read_video(connection: sqlite3.Connection) -> VideoFacts | None:
    row = connection.execute("SELECT * FROM video").fetchone()
    return VideoFacts(*row) if row else None


def check_video(path: Path, saved: VideoFacts | None, video: VideoFacts) -> None:
    """A video may have been renamed or moved. Version 1 counted its frames only up to the first damaged one."""
    if (
        saved is not None
        and dataclasses.replace(saved, name=video.name, length=max(saved.length, video.length)) != video
    ):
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
        _take_steps(connection, 0)
        if video is not None:
            connection.execute("INSERT INTO video VALUES (?, ?, ?, ?, ?, ?)", dataclasses.astuple(video))
    return connection


def _migrate(connection: sqlite3.Connection) -> None:
    """All or nothing."""
    if (version := _pragma(connection, "user_version")) < VERSION:
        with connection:
            _take_steps(connection, version)


def _take_steps(connection: sqlite3.Connection, version: int) -> None:
    for statement in ("BEGIN", *chain(*STEPS[version:]), f"PRAGMA user_version = {VERSION}"):
        connection.execute(statement)


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _open_existing(path: Path) -> sqlite3.Connection:
    problem = "is not a file of `keepsight ui`"
    if is_database(path):
        connection = _connect(path)
        application, version = _pragma(connection, "application_id"), _pragma(connection, "user_version")
        if application == APPLICATION and 1 <= version <= VERSION:
            return connection
        connection.close()
        if application == APPLICATION:
            problem = f"is of format version {version}, and this keepsight reads up to version {VERSION}"
    raise InputError(f"{path}: {problem}")
