"""Which frames an annotation file describes, where a benchmark's own files do not say."""

import csv
from pathlib import Path
from typing import NamedTuple

from keepsight.errors import InputError
from keepsight.formats.annotation_text import read_lines


class FrameRange(NamedTuple):
    """Both ends are included, and are the numbers in the images' file names."""

    folder: str
    first: int
    last: int


Ranges = dict[str, FrameRange]

OTB_RANGES = {
    name: FrameRange(name, first, last)
    for name, first, last in [
        ("David", 300, 770),
        ("Diving", 1, 215),
        ("Football1", 1, 74),
        ("Freeman3", 1, 460),
        ("Freeman4", 1, 283),
    ]
}


def uav123_ranges(every: int = 1) -> Ranges:
    """The ranges in the form of UAV123 that keeps one frame in `every`, starting with the first.

    The table's values are those of the GOT-10k toolkit (Lianghua Huang, MIT licence).
    """
    return {
        name: FrameRange(folder, (first - 1) // every + 1, (last - 1) // every + 1)
        for name, (folder, first, last) in read_ranges(Path(__file__).with_name("uav123_ranges.csv")).items()
    }


def read_ranges(path: Path) -> Ranges:
    """A table with the columns sequence, first and last, and folder where that is not the sequence's name."""
    lines = read_lines(path)
    ranges: Ranges = {}
    columns: list[str] = []
    delimiter = ","
    for number, line in enumerate(lines, 1):
        if not columns:
            delimiter = max(",;\t", key=line.count)
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
        if {"sequence", "first", "last"} <= {cell.lower() for cell in cells}:
            columns = [cell.lower() for cell in cells]
        elif columns and any(cells):
            row = dict(zip(columns, cells, strict=False))
            name = row.get("sequence", "")
            first, last = (row.get(column, "").removesuffix(".0") for column in ("first", "last"))
            if not (name and first.isdecimal() and last.isdecimal() and int(first) <= int(last)):
                raise InputError(f"{path}, line {number}: expected a name and two rising whole numbers; got {line!r}")
            if name in ranges:
                raise InputError(f"{path}, line {number}: {name} is listed twice")
            ranges[name] = FrameRange(row.get("folder") or name, int(first), int(last))
    if not columns:
        raise InputError(f"{path}: expected a header row with the columns sequence, first and last")
    return ranges
