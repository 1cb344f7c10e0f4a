"""Our CSV of tracks: a header, then one row per frame and target."""

import csv
import io
import math
import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Literal, get_args

import numpy as np

from keepsight.arrays import Floats
from keepsight.errors import InputError
from keepsight.formats.box_text import MAX_LINE_LENGTH
from keepsight.formats.notation import Notation, declared_separator
from keepsight.formats.spreadsheet import from_cell, to_cell
from keepsight.geometry.boxes import Box
from keepsight.geometry.polygons import box_corners
from keepsight.geometry.regions import RunLengthMask

COLUMNS = ("frame", "time", "target", "x", "y", "w", "h", "score", "visible")
CORNER_COLUMNS = tuple(f"{axis}{corner}" for corner in "1234" for axis in "xy")
LAST_COLUMNS = ("state", "frame_width", "frame_height")  # files of the first release lack them
ASPECT_COLUMN = "pixel_aspect"  # follows those, only where the pixels are not square
State = Literal["seen", "lost", "absent", "bridged"]
MAX_FRAME = 10**12  # a thousand years at 30 frames a second
_NUMBER_COLUMNS = {*COLUMNS, *CORNER_COLUMNS, *LAST_COLUMNS, ASPECT_COLUMN} - {"target", "state"}
_STATES = get_args(State)
_MOST_TITLE_ROWS = 20
_FLAGS = {"1": True, "0": False, "1.0": True, "0.0": False, "true": True, "false": False}


@dataclass(frozen=True)
class TrackRow:
    frame: int
    time: float  # seconds
    target: str
    box: Box
    score: float
    visible: bool
    polygon: Floats | None = None  # (4, 2)
    mask: RunLengthMask | None = None  # for other formats; the CSV holds none
    absent: bool = False  # the user has said that the target is not in this frame
    bridged: bool = False  # the box was not seen, but lies between two that were
    frame_size: tuple[int, int] | None = None  # the width and height of the frame that the box is in
    pixel_aspect: float = 1  # a pixel's width over its height, as a CSV that was read states it

    @property
    def state(self) -> State:
        return "absent" if self.absent else "bridged" if self.bridged else "seen" if self.visible else "lost"


class TrackWriter:
    """Writes the `header` at once, and flushes each batch of rows. With `rotated`, rows have four corners too."""

    def __init__(self, file: IO[bytes], *, rotated: bool = False, header: bool = True, pixel_aspect: float = 1) -> None:
        self._file, self._rotated = file, rotated
        self._aspect = [] if pixel_aspect == 1 else [f"{pixel_aspect:.6f}"]
        if header:
            self._put([COLUMNS + CORNER_COLUMNS * rotated + LAST_COLUMNS + (ASPECT_COLUMN,) * len(self._aspect)])

    def write(self, rows: Iterable[TrackRow]) -> None:
        self._put(map(self._cells, rows))

    def _cells(self, row: TrackRow) -> list[object]:
        cells = [row.frame, f"{row.time:.6f}", to_cell(row.target), *map(pixels_text, row.box)]
        cells += [f"{row.score:.4f}", int(row.visible)]
        if self._rotated:
            cells += map(pixels_text, (box_corners(row.box) if row.polygon is None else row.polygon).ravel())
        return [*cells, row.state, *(row.frame_size or ("", "")), *self._aspect]

    def _put(self, rows: Iterable[Iterable[object]]) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        data, written = text.getvalue().encode(errors="replace"), 0
        try:
            while written < len(data):
                written += self._file.write(data[written:])
            self._file.flush()
        except OSError as error:
            if 0 < written < len(data):
                with suppress(OSError):  # half a row would be read as a wrong box
                    self._file.truncate(self._file.tell() - written)
            error.filename = getattr(self._file, "name", None)
            raise


def read_track(path: str | os.PathLike[str]) -> Generator[TrackRow, None, None]:
    """The rows of a file that `TrackWriter` wrote, also after a spreadsheet has saved it again."""
    try:
        file = Path(path).open(encoding="utf-8-sig", newline="")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    with file:
        lines = csv.reader(file)
        try:
            notation = Notation.of(start := file.read(2**16))
            file.seek(0)
            separator = _separator(start)
            lines = csv.reader(_bounded_lines(file), delimiter=separator, skipinitialspace=True)
            rows = (cells for cells in lines if "".join(cells).strip())
            headers = (_names(cells) for cells in islice(rows, _MOST_TITLE_ROWS))
            if (header := next((names for names in headers if set(COLUMNS) <= set(names)), None)) is None:
                raise ValueError(f"a track's header has the columns {','.join(COLUMNS)}")
            # Our own files have nothing to translate, and a million rows.
            is_plain = separator == "," and not re.search('["\N{MINUS SIGN}]', start)
            for cells in rows:
                if len(cells) < len(header) or "".join(cells[len(header) :]).strip():
                    raise ValueError(f"the row has {len(cells)} values, but the header has {len(header)}")
                named = dict(zip(header, cells, strict=False))
                if not is_plain:
                    named |= {name: notation.plain(named[name]) for name in _NUMBER_COLUMNS.intersection(named)}
                yield _parse_row(named)
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}, line {max(lines.line_num, 1)}: {error}") from error


def _separator(start: str) -> str:
    lines = start.splitlines() or [""]
    header = next((line for line in lines if "visible" in line.lower()), lines[0])
    return declared_separator(lines[0]) or max(",;\t", key=header.count)


def _names(cells: list[str]) -> list[str]:
    names = [re.sub(r"[\s-]+", "_", name.strip().lower()) for name in cells]
    return names[: max((place + 1 for place, name in enumerate(names) if name), default=0)]


def _bounded_lines(file: IO[str]) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise ValueError(f"the next line is over the limit of {MAX_LINE_LENGTH:,} characters")
        yield line


def _parse_row(cells: dict[str, str]) -> TrackRow:
    def number(column: str) -> float:
        try:  # `suppress` would take longer than the parsing
            if math.isfinite(value := float(cells.get(column, ""))):
                return value
        except ValueError:
            pass
        raise ValueError(f"{column} is {cells.get(column, '')!r}, not a number")

    def whole(column: str, least: int) -> int:
        if (value := number(column)) < least or not value.is_integer():
            raise ValueError(f"{column} is {cells[column]!r}, not a whole number from {least}")
        return int(value)

    if (frame := whole("frame", 0)) > MAX_FRAME:
        raise ValueError(f"frame {frame:,} is over the limit of {MAX_FRAME:,}")
    if (visible := _FLAGS.get(cells["visible"].strip().lower())) is None:
        raise ValueError(f"visible is {cells['visible']!r}, not 1 or 0")
    rotated = all(cells.get(column) for column in CORNER_COLUMNS)
    polygon = np.reshape([number(column) for column in CORNER_COLUMNS], (4, 2)) if rotated else None
    box = Box(*map(number, "xywh"))
    # Between seen and lost, `visible` decides: it is what a user who corrects a row will change.
    if (state := cells.get("state", "").strip().lower()) and state not in _STATES:
        raise ValueError(f"state is {cells['state']!r}, not one of {', '.join(_STATES)}")
    has_size = cells.get("frame_width", "").strip() or cells.get("frame_height", "").strip()
    if (pixel_aspect := number(ASPECT_COLUMN) if cells.get(ASPECT_COLUMN) else 1) <= 0:
        raise ValueError(f"{ASPECT_COLUMN} is {cells[ASPECT_COLUMN]!r}, not above 0")
    return TrackRow(
        frame,
        number("time"),
        from_cell(cells["target"]),
        box,
        number("score"),
        visible and state != "absent",
        polygon,
        absent=state == "absent",
        bridged=state == "bridged",
        frame_size=(whole("frame_width", 1), whole("frame_height", 1)) if has_size else None,
        pixel_aspect=pixel_aspect,
    )


def pixels_text(value: float) -> str:
    return f"{value:z.3f}"
