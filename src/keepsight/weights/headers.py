"""The header of a safetensors file: where each tensor lies and, if keepsight trained them, with which settings."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from keepsight.errors import InputError

VERSION = 1
_KEY = "keepsight"
_LARGEST = 100_000_000  # bytes, the format's own limit


class Header(NamedTuple):
    tensors: dict[str, Any]  # for each key, its "dtype", "shape" and "data_offsets"
    start: int  # the byte from which the offsets count
    metadata: dict[str, str]

    @classmethod
    def parse(cls, text: bytes) -> "Header":
        tensors = json.loads(text)
        return cls(tensors, 8 + len(text), tensors.pop("__metadata__", None) or {})


def header_text(path: Path) -> bytes:
    with path.open("rb") as file:
        length, first = int.from_bytes(file.read(8), "little"), file.read(1)
        return first + file.read(length - 1) if first == b"{" and 0 < length <= _LARGEST else b""


def read_header(path: Path) -> Header | None:
    """None for a file of another format, or a damaged one."""
    try:
        return Header.parse(header_text(path))
    except (ValueError, RecursionError):
        return None


def settings_metadata(model: str, settings: dict[str, Any]) -> dict[str, str]:
    """`model` is the name of the network's class."""
    return {_KEY: json.dumps({"version": VERSION, "model": model, "settings": settings})}


def stored_settings(path: Path, model: str) -> dict[str, Any] | None:
    """None if the file has no settings, as with the authors' and our earliest, or if it is of another network."""
    if (header := read_header(path)) is None or _KEY not in header.metadata:
        return None
    try:
        record = json.loads(header.metadata[_KEY])
        if record["version"] == VERSION:
            return dict(record["settings"]) if record["model"] == model else None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: the settings in its header are damaged") from error
    raise InputError(f"{path} has settings of version {record['version']}; this keepsight reads version {VERSION}")
