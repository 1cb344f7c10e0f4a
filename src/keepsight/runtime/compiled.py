"""Keeping graphs as OpenVINO compiled them, which load in a fraction of the time.

An entry is OpenVINO's own export of the compiled graph, and then its checksum. OpenVINO's CACHE_DIR stores the same,
but writes it in place, does not check it, and grows without limit.
"""

import hashlib
import mmap
import os
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from keepsight.runtime.cache import cache_folder
from keepsight.weights.digests import weights_digest

KEPT_BYTES = 1e9
LARGEST_SOURCE = 2e8  # bytes; an entry is written by way of a copy in memory
CHECKSUM_BYTES = 4


def entry_path(sources: Sequence[Path], conditions: object) -> Path | None:
    """Where the graph that is compiled from these files under these conditions belongs, if it is to be kept."""
    if (conversions := cache_folder()) is None or sum(path.stat().st_size for path in sources) > LARGEST_SOURCE:
        return None
    key = hashlib.sha256(repr([*map(weights_digest, sources), conditions]).encode())
    return conversions.with_name("keepsight-compiled") / f"{key.hexdigest()[:32]}.blob"


def read_entry(path: Path) -> mmap.mmap | None:
    """None if it is missing or damaged. The mapping outlives the entry, which is never changed in place."""
    try:
        with path.open("rb") as file:
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)  # OpenVINO only reads, but asks for more
    except (OSError, ValueError):  # an empty file cannot be mapped
        return None
    if _checksum(memoryview(mapping)[:-CHECKSUM_BYTES]) != mapping[-CHECKSUM_BYTES:]:
        return None
    with suppress(OSError):  # a shared cache may be read-only
        os.utime(path)
    return mapping


def write_entry(path: Path, content: memoryview) -> None:
    """It appears whole or, on a full or read-only disk, not at all. Those unused for longest make room."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            with (draft := Path(folder, path.name)).open("wb") as file:
                file.writelines([content, _checksum(content)])
            draft.replace(path)
        _make_room(path.parent)


def _make_room(folder: Path) -> None:
    """The draft of a killed process counts too, and so leaves in its turn."""
    files = {path: path.stat() for path in folder.rglob("*.blob")}
    total = 0
    for path in sorted(files, key=lambda path: files[path].st_mtime, reverse=True):
        if (total := total + files[path].st_size) > KEPT_BYTES:
            with suppress(OSError):  # Windows keeps a file that is in use
                path.unlink()


def _checksum(content: memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(CHECKSUM_BYTES)
