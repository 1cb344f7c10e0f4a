"""The order of frames, from their files' names."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from keepsight.errors import InputError

_COUNTER = re.compile(r"(\d+)")
_POINT = re.compile(r"(\d+)\.(\d+)(?!\.?\d)")  # in 12.30.05.5, only the last can be a decimal point
_DECIMAL = re.compile(r"(\d+\.\d+(?!\.?\d)|\d+)")
_EVEN = 0.75  # the share of steps that must be equal; frames get dropped

_Key = list[Decimal | str]


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """2.jpg comes before 10.jpg."""
    return _sorted(paths, _COUNTER)


def frame_order(paths: Iterable[Path]) -> list[Path]:
    """Natural order, unless the names hold times: 1.25.png comes before 1.5.png, but take1.5.png may be a counter."""
    counted = natural_order(paths)
    fractions = {match[2] for path in counted for match in _POINT.finditer(path.stem)}
    if not fractions or (timed := _sorted(counted, _DECIMAL)) == counted:
        return counted
    # Nobody pads only some counters with zeros in front, or only some fractions with zeros behind.
    shortest = min(map(len, fractions))
    longer = [digits for digits in fractions if len(digits) > shortest]
    as_times = any(digits.startswith("0") for digits in longer)
    as_counters = any(digits.endswith("0") for digits in longer)
    if as_times == as_counters:
        by_time, by_count = _evenness(timed, _DECIMAL), _evenness(counted, _COUNTER)
        as_times, as_counters = by_time > max(by_count, _EVEN), by_count > max(by_time, _EVEN)
    if as_times != as_counters:
        return timed if as_times else counted
    one, other = next(pair for pair in zip(timed, counted, strict=True) if pair[0] != pair[1])
    raise InputError(
        f"{one.parent}: cannot tell the order of the frames: {one.name} is before {other.name} if the names are times, "
        "and after it if they are counters; give all names as many digits after the point"
    )


def _sorted(paths: Iterable[Path], number: re.Pattern[str]) -> list[Path]:
    return sorted(paths, key=lambda path: (_key(path, number), path.name))


def _key(path: Path, number: re.Pattern[str]) -> _Key:
    return [Decimal(part) if place % 2 else part for place, part in enumerate(number.split(path.stem.casefold()))]


def _evenness(paths: Sequence[Path], number: re.Pattern[str]) -> float:
    """The share of the names whose last number rises by about the usual step."""
    last = [[part for part in _key(path, number) if isinstance(part, Decimal)][-1:] for path in paths]
    steps = [after[0] - before[0] for before, after in pairwise(last) if before and after]
    usual = sorted(steps)[len(steps) // 2] if len(steps) > 1 else 0
    return sum(abs(step - usual) <= usual / 4 for step in steps) / len(steps) if usual > 0 else 0
