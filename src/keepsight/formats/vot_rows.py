"""VOT's files, where a row is a box, a polygon, a run-length mask, or a code for what the toolkit did."""

import io
import re
import struct
from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from keepsight.arrays import Floats
from keepsight.errors import InputError, refusals_from
from keepsight.formats.annotation_text import read_lines, read_table
from keepsight.formats.box_text import parse_region
from keepsight.geometry.regions import NO_BOX, Region, RunLengthMask

MAX_MASK_SIDE = 16384
_MASK_ROW = re.compile(r"\s*m\s*-?\d")


class Code(Enum):
    SKIPPED = 0
    STARTED = 1
    FAILED = 2


Row: TypeAlias = Region | Code


def as_region(row: Row) -> Region:
    return np.array(NO_BOX) if isinstance(row, Code) else row


def rows_text(rows: Iterable[Row] | Floats) -> bytes:
    """For boxes alone, this is also the form that the other benchmarks take."""
    return "".join(f"{_row_text(row)}\n" for row in rows).encode()


def read_vot_truth(path: Path) -> list[Region]:
    if any(map(_MASK_ROW.match, read_lines(path))):
        return [as_region(row) for row in read_vot_rows(path)]
    return list(read_table(path))


def read_vot_rows(path: Path) -> list[Row]:
    """From a text file, or from the toolkit's .bin form."""
    if path.suffix == ".bin":
        return _read_binary(path)
    rows = []
    for number, line in enumerate(read_lines(path), 1):
        with refusals_from(f"{path}, line {number}"):
            rows += [_parse_row(line.strip())] if line.strip() else []
    return rows


def _row_text(row: Row) -> str:
    if isinstance(row, Code):
        return str(row.value)
    if isinstance(row, RunLengthMask):
        return "m" + ",".join(map(str, [row.x, row.y, row.w, row.h, *row.runs]))
    return ",".join(f"{value:.4f}" for value in row)


def _parse_row(text: str) -> Row:
    if re.fullmatch(r"[012](\.0*)?", text):
        return Code(int(text[0]))
    if text.startswith("m"):
        cells = re.findall(r"[^\s,;]+", text[1:])
        if len(cells) < 4 or not all(re.fullmatch(r"-?\d{1,9}", cell) for cell in cells):
            raise InputError("a mask is m and then whole numbers: x, y, w, h and the run lengths")
        return _mask(*map(int, cells))
    return parse_region(text)


def _mask(x: int, y: int, w: int, h: int, *runs: int) -> RunLengthMask:
    if not (0 <= w <= MAX_MASK_SIDE and 0 <= h <= MAX_MASK_SIDE):
        raise InputError(f"the mask is {w}x{h}; a side must be from 0 to {MAX_MASK_SIDE} px")
    if min(runs, default=0) < 0 or sum(runs) > w * h:
        raise InputError(f"the mask's runs do not fit its window of {w}x{h}")
    return RunLengthMask(x, y, w, h, np.array(runs, np.int32))


def _read_binary(path: Path) -> list[Row]:
    stream = io.BytesIO(path.read_bytes())

    def take(layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", stream.read(struct.calcsize(f"<{layout}")))

    def take_row() -> Row:
        match take("B")[0]:
            case 0:
                return Code(take("I")[0])
            case 1:
                return np.array(take("4f"))
            case 2:
                return np.array(take(f"{2 * take('H')[0]}f"))
            case 3:
                *window, count = take("hhHHH")
                return _mask(*window, *take(f"{count}H"))
        raise ValueError("unknown kind of region")

    rows: list[Row] = []
    try:
        version, count = take("hI")
        if version != 1:
            raise ValueError("unknown version")
        while len(rows) < count:
            rows.append(take_row())
    except (ValueError, struct.error):
        raise InputError(f"{path}, row {len(rows) + 1}: damaged, or not a VOT result file") from None
    return rows
