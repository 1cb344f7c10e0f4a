"""Checks on where a command will write, made before anything is created."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from keepsight.errors import InputError
from keepsight.formats.drafts import partial_path


def check_destinations(
    files: Sequence[Path], *, inputs: Iterable[Path], overwrite: bool, folders: Sequence[Path] = ()
) -> None:
    """Refuse outputs that are inputs, that coincide, that cannot be written, or that exist without `overwrite`.

    Links are seen through.
    """
    outputs = [*folders, *files]
    seen: dict[object, Path] = {}
    for path in outputs:
        if (identity := _identity(path)) in seen:
            raise InputError(f"{path}: is the same as another output, {seen[identity]}")
        seen[identity] = path
    for path in inputs:
        if output := seen.get(_identity(path)):
            raise InputError(f"{output}: is the input {path}; an input is never replaced")
    for path in outputs:
        _check_writable(_settled(path), as_folder=path in folders)
        # Devices and pipes, such as /dev/null, exist but hold nothing to lose.
        if _settled(path).is_file() and not overwrite:
            raise InputError(f"{path}: already exists; pass --overwrite to replace it")


def check_partials(outputs: Iterable[Path], *, inputs: Iterable[Path], overwrite: bool) -> None:
    """For outputs that go through `Drafts(keep=True)`: what an interrupted run left is guarded like an output."""
    left = {_identity(partial): partial for partial in map(partial_path, outputs) if partial.exists()}
    for path in inputs if left else ():
        for place in (path, *_settled(path).resolve().parents):
            if partial := left.get(_identity(place)):
                raise InputError(f"{partial}: is an input, and this run would write there; rename it")
    if left and not overwrite:
        raise InputError(f"{next(iter(left.values()))}: is from an interrupted run; pass --overwrite to replace it")


def _settled(path: Path) -> Path:
    """What the path will mean once its folders are made: new/../clip.mp4 does not exist yet, but is clip.mp4."""
    return path if path.exists() else Path(os.path.realpath(path))


def _identity(path: Path) -> object:
    try:
        status = _settled(path).stat()
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _check_writable(path: Path, *, as_folder: bool) -> None:
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if nearest.is_dir() != (as_folder or nearest != path):
        raise InputError(f"{nearest}: is {'' if nearest.is_dir() else 'not '}a folder")
    # A file's replacement is written beside it.
    for place in (nearest, nearest.resolve().parent) if nearest.is_file() else (nearest,):
        if not os.access(place, os.W_OK):
            raise InputError(f"{place}: no permission to write")
