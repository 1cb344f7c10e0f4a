"""The plain files of benchmarks: long tables of boxes, per-frame values, and lists of names."""

import re
from pathlib import Path

import numpy as np

from keepsight.arrays import Floats
from keepsight.errors import InputError
from keepsight.formats.box_text import read_rows, read_text


def read_lines(path: Path) -> list[str]:
    return read_text(path).splitlines()


def read_names(path: Path) -> list[str]:
    return [name for line in read_lines(path) if (name := line.strip())]


def read_table(path: Path) -> Floats | list[Floats]:
    """A file's regions as they are written, in every form that `read_rows` takes.

    A benchmark has a million rows of four bare numbers, which NumPy parses far faster. They come as one array (n, 4).
    """
    lines = read_lines(path)
    if lines and lines[0].strip():
        try:
            table = np.loadtxt(lines, delimiter="," if "," in lines[0] else None, comments=None, ndmin=2)
        except ValueError:
            pass
        else:
            if table.shape[1] == 4:
                return table
    return [row.region for row in read_rows(path)]


def read_values(path: Path, *, blank_rows: bool = False) -> Floats:
    """Numbers in a row or a column. With `blank_rows`, an empty line is a NaN rather than nothing."""
    values = []
    for number, line in enumerate(read_lines(path), 1):
        for cell in [line.strip() or "nan"] if blank_rows else re.findall(r"[^\s,;]+", line):
            try:
                values.append(float(cell))
            except ValueError:
                raise InputError(f"{path}, line {number}: {cell[:40]!r} is not a number") from None
    return np.array(values)
