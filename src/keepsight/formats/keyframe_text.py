"""Keyframe files: a person's boxes at some frames, and the stretches in which a target is absent."""

import csv
import io
import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from keepsight.arrays import Floats
from keepsight.errors import InputError, refusals_from
from keepsight.formats.box_text import BoxFormat, Row, frame_number, has_area, read_rows, without_summary
from keepsight.formats.spreadsheet import to_cell


class KeyframeRow(NamedTuple):
    frame: int
    label: str | None
    region: Floats | None  # a box (4,) or a polygon (8,); None where the target is absent
    absent_until: int | None = None  # the last absent frame; by default, the one before the next box
    back_to: int | None = None  # the frame to which the box is also tracked backwards
    line: int = 0
    frame_size: tuple[int, int] | None = None  # of the copy that the region is in, if the file says


def read_keyframes(path: str | os.PathLike[str], box_format: BoxFormat = "xywh") -> list[KeyframeRow]:
    keyframes = []
    for row in without_summary(read_rows(path, box_format, numbered=True), path):
        with refusals_from(f"{path}, line {row.line}"):
            keyframes.append(_keyframe(row))
    return keyframes


def keyframes_text(rows: Iterable[KeyframeRow]) -> str:
    """Boxes keep all their digits, so that tracking from the file gives the same result."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["frame", "label", "x", "y", "w", "h", "absent_until", "back_to"])
    for row in rows:
        box = [None] * 4 if row.region is None else row.region.tolist()
        table.writerow([row.frame, to_cell(row.label or ""), *box, row.absent_until, row.back_to])
    return text.getvalue()


def _keyframe(row: Row) -> KeyframeRow:
    if row.frame is None:
        raise InputError("the row needs a whole number from 0 in a column called frame")
    until, back_to = (
        frame_number(cell) if (cell := row.cells.get(name)) else None for name in ("absentuntil", "backto")
    )
    # In a track's own CSV, a box that is not visible is only a guess.
    is_guess = row.cells.get("visible", "").lower() in ("0", "0.0", "false")
    numbers = ",".join(f"{value:g}" for value in row.region)
    if len(row.region) == 4 and min(row.region[2:]) < 0 and set(row.region) != {-1}:
        raise InputError(f"box {numbers} has a negative size")
    if not (np.isfinite(row.region).all() or np.isnan(row.region).all()):
        raise InputError(f"box {numbers} is not made of finite numbers")
    region = row.region if has_area(row.region) and not is_guess else None
    if until is not None and (region is not None or until < row.frame):
        raise InputError("absent_until belongs on a row without a box, and cannot be before its frame")
    if back_to is not None and (region is None or back_to > row.frame):
        raise InputError("back_to belongs on a row with a box, and cannot be after its frame")
    return KeyframeRow(row.frame, row.label, region, until, back_to, row.line, row.frame_size)
