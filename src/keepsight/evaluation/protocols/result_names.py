"""Finding a sequence's results. Published files spell its name in their own way: Runner-1 may be runner_1."""

import os
import re
from functools import lru_cache
from pathlib import Path

from keepsight.datasets import Sequence
from keepsight.datasets.sequence import loose_name
from keepsight.errors import InputError


def find_result(sequence: Sequence, *candidates: Path) -> Path:
    """The first that exists, under any spelling of its last two parts."""
    for candidate in candidates:
        if sequence.has_namesake:
            found = [candidate] if candidate.exists() else []
        else:
            by_name = loose_name(candidate.parent.name) == loose_name(sequence.name)
            folders = _spellings(candidate.parent) if by_name else [candidate.parent]
            found = [path for folder in folders for path in _spellings(folder / candidate.name)]
        if len(found) > 1:
            raise InputError(f"{found[0]} and {found[1]} are both results for the sequence {sequence.name}; keep one")
        if found:
            return found[0]
    raise InputError(f"no results for the sequence {sequence.name}: expected {candidates[0]}")


def repetitions(sequence: Sequence, folder: Path, suffixes: tuple[str, ...] = (".txt",)) -> list[Path]:
    """The files <name>/<name>_001.txt, _002.txt and so on."""
    stem = folder / sequence.name / sequence.name
    place = find_result(sequence, *(Path(f"{stem}_001{suffix}") for suffix in suffixes)).parent
    numbered = re.compile(rf"{re.escape(loose_name(sequence.name))}_(\d\d\d)")
    found = (numbered.fullmatch(loose_name(file.stem)) for file in place.iterdir() if file.suffix.lower() in suffixes)
    numbers = sorted({match[1] for match in found if match})
    return [find_result(sequence, *(Path(f"{stem}_{number}{suffix}") for suffix in suffixes)) for number in numbers]


def _spellings(path: Path) -> list[Path]:
    if not path.parent.is_dir():
        return []
    names = _listing(path.parent.absolute(), path.parent.stat().st_mtime_ns).get(loose_name(path.name), [])
    # A folder's time of change can be too coarse to show the newest file.
    return [path.with_name(name) for name in names] or [path] * path.exists()


@lru_cache(maxsize=8)
def _listing(folder: Path, _changed: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in sorted(os.listdir(folder)):  # noqa: PTH208
        names.setdefault(loose_name(name), []).append(name)
    return names
