"""Boxes and polygons as people type them and as benchmarks store them."""

import csv
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from keepsight.arrays import Floats
from keepsight.errors import InputError, refusals_from
from keepsight.formats.notation import Notation, declared_separator
from keepsight.formats.spreadsheet import from_cell
from keepsight.geometry.boxes import Box
from keepsight.geometry.starts import Normalised

BoxFormat = Literal["xywh", "xyxy", "cxcywh", "xywh-normalised", "xyxy-normalised", "cxcywh-normalised"]
BOX_FORMATS = get_args(BoxFormat)

MAX_TEXT_BYTES = 64 * 10**6
MAX_ROWS = 1_000_000
MAX_LINE_LENGTH = 100_000  # characters

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_BRACKETS = str.maketrans("()[]{}", "      ")
# "10,5;20,5;30,5;40,5" may be a box with decimal commas, or four corners.
_COMMA_PAIRS = re.compile(r'[(\[]?(\s*"?-?\d+,\d+"?(\s*[;\s]|(?<="),|(?=[)\]]?$))){4}[)\]]?')
_POLYGON_COLUMNS = [f"{axis}{corner}" for corner in "1234" for axis in "xy"]
_BOX_COLUMNS = {
    "xywh": ["x|left|xmin|x1|x0", "y|top|ymin|y1|y0", "w|width", "h|height"],
    "xyxy": ["left|xmin|x1|xtl", "top|ymin|y1|ytl", "right|xmax|x2|xbr", "bottom|ymax|y2|ybr"],
    "cxcywh": ["cx|xc|xcent(er|re)|cent(er|re)x", "cy|yc|ycent(er|re)|cent(er|re)y", "w|width", "h|height"],
}
_LABEL_COLUMN = "target|label|name"
FRAME_COLUMN = "(key)?frame(no|nr|num|number|index|idx|id)?"
_FRAME_NUMBER = re.compile(r"\+?(\d{1,12})(\.0*)?")
_SUMMARY_LABEL = re.compile(r"((grand|sub)[ -]?)?totals?:?|(sum|average|mean):?", re.IGNORECASE)


class Row(NamedTuple):
    line: int  # counted from 1
    region: Floats  # (4,) as x, y, w, h, or a polygon (8,); all NaN for a row of empty cells
    label: str | None = None
    frame: int | None = None
    empty: bool = False  # nothing but separators
    cells: Mapping[str, str] = {}  # by the header's names, in lower case and without punctuation

    @property
    def frame_size(self) -> tuple[int, int] | None:
        """The width and height of the frames that the region is in, which a track's own CSV states."""
        width, height = (_FRAME_NUMBER.fullmatch(self.cells.get(name, "")) for name in ("framewidth", "frameheight"))
        return (int(width[1]), int(height[1])) if width and height and int(width[1]) * int(height[1]) else None


class _Columns(NamedTuple):
    width: int
    region: list[int]
    label: int | None
    frame: int | None
    names: tuple[str, ...] = ()


def parse_region(text: str, box_format: BoxFormat = "xywh") -> Floats:
    """A box (4,) as x, y, w, h, or a polygon (8,), from numbers with any usual separators and brackets."""
    return _parse_region(text, box_format, Notation.of(text))


def _parse_region(text: str, box_format: BoxFormat, notation: Notation, width: int | None = None) -> Floats:
    """`width` is the number of columns, if the file has made that known."""
    if _COMMA_PAIRS.fullmatch(text.strip()) and width is None:
        raise InputError(
            f"{_quoted(text)} may be a box with decimal commas or a polygon; "
            "write decimals with a point, and put only commas between a polygon's numbers"
        )
    if lone := re.search(r"\([\d.]+\)", text):
        raise InputError(f"{_quoted(text)} has {lone[0]}; write a negative number with a minus sign")
    cells, fenced = _loose_cells(text), _fenced_numbers(text, notation)
    # Where both readings give a region and the file does not say, "10 200;30 400;..." is a polygon.
    counts = (width,) if width else (len(cells),) if len(cells) in (4, 8) else (4, 8)
    return _region(fenced if len(fenced) in counts else cells, box_format, text)


def read_rows(
    path: str | os.PathLike[str], box_format: BoxFormat = "xywh", *, numbered: bool = False, videos: bool = False
) -> list[Row]:
    """A file's regions as they are written. A header that names the columns may order them and add others.

    With `numbered`, a row under no such header starts with its frame. With `videos`, it is video,x,y,w,h and
    perhaps frame and label.
    """
    rows: list[Row] = []
    columns, headed = None, False
    lines = read_text(path).split("\n")
    if separator := declared_separator(lines[0]):
        lines = ["", *(line if separator in ",;\t" else line.replace(separator, "\t") for line in lines[1:])]
    notation = Notation.of("\n".join(lines[:1000]))
    width = 4 if _has_four_columns(lines[:1000], separator, numbered) else None
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        with refusals_from(f"{path}, line {number}"):
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(f"it has {len(line):,} characters; the limit is {MAX_LINE_LENGTH:,}")
            if re.match(r"\s*#+(\s|$)", line):
                # NumPy writes its header as a comment.
                named = None if rows else _find_columns(line.lstrip("# "), box_format)
                columns = named if named and named.width == len(named.region) else columns
            elif not line.strip(' \t,;"'):
                rows += [Row(number, np.full(4, np.nan), empty=True)] if rows else []
            elif columns is not None:
                rows.append(_named_row(number, line, columns, box_format, notation))
            elif videos and (own := _video_columns(line)):
                rows.append(_named_row(number, line, own, box_format, notation))
            elif not rows and _is_heading(line):
                columns, headed = _find_columns(line, box_format), True
            elif numbered:
                rows.append(_numbered_row(number, line, box_format, notation, width))
            else:
                rows.append(Row(number, _parse_region(line, box_format, notation, width)))
    if not rows:
        raise InputError(f"{path}: holds no box" + (", only text" if headed else ""))
    return rows


def without_summary(rows: list[Row], path: object) -> list[Row]:
    """The rows that are not empty, less a spreadsheet's last row of sums, which would pass for a box."""
    rows = [row for row in rows if not row.empty]
    *above, last = rows
    if not above or last.label is None or any(row.label == last.label for row in above):
        return rows
    called_summary = bool(_SUMMARY_LABEL.fullmatch(last.label))
    regions = [row.region for row in above if len(row.region) == len(last.region)]
    is_sum = bool(regions) and np.allclose(np.nansum(regions, 0), last.region, atol=0.01)
    if is_sum and called_summary:
        return above
    if called_summary or (is_sum and len(above) > 1):
        raise InputError(
            f"{path}, line {last.line}: {last.label!r} looks like a summary of the rows above; "
            "delete the row or, if it is a target, move it up"
        )
    return rows


def frame_number(cell: str) -> int:
    if not (match := _FRAME_NUMBER.fullmatch(cell)):
        raise InputError(f"{_quoted(cell)} is not a frame number; frames count 0, 1, 2, ...")
    return int(match[1])


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TEXT_BYTES + 1)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_TEXT_BYTES // 10**6} MB for such a file")
    if text.count("\n") > MAX_ROWS + 1:
        raise InputError(f"{path}: is over the limit of {MAX_ROWS:,} rows")
    return text


def _fenced_numbers(text: str, notation: Notation) -> list[str]:
    """The numbers between semicolons, tabs or quotes, where a comma may be part of one; none if anything else is."""
    cells = [notation.plain(cell) for cell in _fenced_cells(text)]
    return cells if all(map(_NUMBER.fullmatch, cells)) else []


def _fenced_cells(text: str) -> list[str]:
    if not re.search(r'[;\t"]', text) or re.search(r"[)\]]\W*[(\[]", text):  # brackets around each corner
        return []
    cells = _table_cells(text.translate(_BRACKETS).strip().rstrip(",; \t"))
    return cells if len(cells) != len(_loose_cells(text)) or "," not in text else []


def _has_four_columns(lines: list[str], separator: str | None, numbered: bool) -> bool:
    """Whether the file shows that 1,5;2,5;3,5;4,5 is a box: it names its separator, or has a row like 1,5;2;3;4."""
    rows = [cells[numbered:] for line in lines if "," in line and len(cells := _fenced_cells(line)) == 4 + numbered]
    return bool(rows) and (separator is not None or any(any("," not in cell for cell in cells) for cells in rows))


def _loose_cells(text: str) -> list[str]:
    """Cells between any mix of separators. An empty one is kept, or the numbers after it would move up."""
    bare = text.translate(_BRACKETS).replace('"', " ")
    return re.split(r"\s*[,;]\s*|\s+", bare.strip().rstrip(",; \t"))


def _table_cells(line: str, count: int | None = None) -> list[str]:
    """Cells of a table whose labels may hold spaces and quoted separators."""
    for delimiter in "\t;,":
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{_quoted(line)} is not a row of a table") from error
        if len(cells) >= (count or 4):
            return [cell.strip() for cell in cells]
    return _loose_cells(line)


def _is_heading(line: str) -> bool:
    """A first row with a typing error is no heading: to skip it would move every box by one frame."""
    cells = _loose_cells(line)
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return not re.match(r"[-+.]?\d", cells[0]) and numbers < len(cells) / 2


def _find_columns(line: str, box_format: BoxFormat) -> _Columns | None:
    names = [re.sub(r"[(\[].*|[\W_]|^b?box|^bb", "", cell.lower()) for cell in _table_cells(line.rstrip(",; \t"))]

    def place(pattern: str) -> int | None:
        return next((place for place, name in enumerate(names) if re.fullmatch(pattern, name)), None)

    def places(patterns: list[str]) -> list[int]:
        found = [column for column in map(place, patterns) if column is not None]
        return found if len(found) == len(patterns) else []

    layout, plain = box_format.removesuffix("-normalised"), ["x", "y", "w|width", "h|height"]
    if region := places(_POLYGON_COLUMNS) or places(_BOX_COLUMNS[layout]) or (layout == "cxcywh" and places(plain)):
        return _Columns(len(names), region, place(_LABEL_COLUMN), place(FRAME_COLUMN), tuple(names))
    for other, patterns in _BOX_COLUMNS.items():
        if places(patterns):
            raise InputError(f"the header {_quoted(line)} calls for --box-format {box_format.replace(layout, other)}")
    if place(_BOX_COLUMNS["cxcywh"][0]) is not None:
        raise InputError(f"the header {_quoted(line)} names centres, but no width and height to go with them")
    return None


def _video_columns(line: str) -> _Columns | None:
    cells = _table_cells(line, 5)
    if sum(bool(_NUMBER.fullmatch(cell.replace(",", "."))) for cell in cells[1:5]) < 2:
        return None
    names = ("video", "x", "y", "w", "h", "frame", "label")[: max(len(cells), 5)]
    return _Columns(len(names), [1, 2, 3, 4], 6 if "label" in names else None, 5 if "frame" in names else None, names)


def _named_row(number: int, line: str, columns: _Columns, box_format: BoxFormat, notation: Notation) -> Row:
    if columns.region == list(range(columns.width)):
        return Row(number, _parse_region(line, box_format, notation, columns.width))
    cells = _table_cells(line, columns.width)
    if len(cells) < columns.width or any(cells[columns.width :]):
        raise InputError(f"{_quoted(line)} has {len(cells)} values, but the header has {columns.width}")
    label = None if columns.label is None else from_cell(cells[columns.label]) or None
    cells = [cell if place == columns.label else _plain_if_clear(cell, notation) for place, cell in enumerate(cells)]
    # Ground truth may name its frames otherwise, such as by file.
    match = None if columns.frame is None else _FRAME_NUMBER.fullmatch(cells[columns.frame])
    numbers = [notation.plain(cells[place]) if "," in cells[place] else cells[place] for place in columns.region]
    region = _region(numbers if any(numbers) else ["nan"], box_format, line)
    return Row(
        number, region, label, int(match[1]) if match else None, cells=dict(zip(columns.names, cells, strict=False))
    )


def _plain_if_clear(cell: str, notation: Notation) -> str:
    try:
        return notation.plain(cell)
    except InputError:  # it matters only in a column that is used
        return cell


def _numbered_row(number: int, line: str, box_format: BoxFormat, notation: Notation, width: int | None) -> Row:
    frame, *numbers = cells if len(cells := _fenced_cells(line)) in (5, 9) else _loose_cells(line)
    if len(numbers) not in (0, 4, 8):
        raise InputError(f"{_quoted(line)} is not frame,x,y,w,h; other columns need a header that names them")
    rest = re.sub(r'^"?[,; \t]*', "", line.partition(frame)[2])
    region = _parse_region(rest, box_format, notation, width) if numbers else np.full(4, np.nan)
    return Row(number, region, frame=frame_number(notation.plain(frame)))


def _region(cells: list[str], box_format: BoxFormat, text: str) -> Floats:
    if [cell.lower() for cell in cells] == ["nan"]:
        return np.full(4, np.nan)
    cells = [cell.replace("\N{MINUS SIGN}", "-") for cell in cells]
    expected = "a box is 4 numbers and a polygon 8"
    for cell in cells:
        if not _NUMBER.fullmatch(cell):
            raise InputError(f"{_quoted(text)} has {_quoted(cell) if cell else 'a gap'} for a number; {expected}")
    if len(cells) not in (4, 8):
        hint = ", and decimals take a point" if re.search(r"\d,\d", text) and re.search(r"\d[;\s]", text) else ""
        raise InputError(f"{_quoted(text)} has {len(cells)} numbers; {expected}{hint}")
    numbers = [float(cell) for cell in cells]
    layout, _, unit = box_format.partition("-")
    if unit and any(abs(number) > 2 for number in numbers):
        raise InputError(f"{_quoted(text)} is not in fractions of the frame, as --box-format {box_format} says")
    if len(numbers) == 4 and layout == "xyxy":
        numbers = list(Box.from_xyxy(*numbers))
    elif len(numbers) == 4 and layout == "cxcywh":
        numbers[:2] = numbers[0] - numbers[2] / 2, numbers[1] - numbers[3] / 2
    return np.array(numbers).view(Normalised) if unit else np.array(numbers)


def has_area(region: Floats) -> bool:
    return bool(np.isfinite(region).all()) and min(region[2:] if len(region) == 4 else Box.around(region)[2:]) > 0


def _quoted(text: str) -> str:
    return repr(text.strip() if len(text) <= 80 else f"{text[:77]}...")
