"""What to follow: each target's label, and where it is in the first frame."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from keepsight.errors import InputError
from keepsight.formats.box_text import BoxFormat, Row, has_area, read_rows, without_summary
from keepsight.geometry.boxes import iou
from keepsight.geometry.regions import enclosing_boxes
from keepsight.geometry.starts import Normalised
from keepsight.tracks.scaling import Size, scale_factors

BoxRows = Literal["targets", "frames"]
_MANY_TARGETS = 32
MAX_TARGETS = 10_000


@dataclass(frozen=True)
class Target:
    region: ArrayLike  # a box, a polygon or a mask, as `Tracker.init` takes them
    label: str | None = None
    origin: str | None = None  # the file and line that it came from, for messages
    frame_size: Size | None = None  # of the copy that a box or a polygon is in, if its file says

    def region_in(self, width: int, height: int) -> ArrayLike:
        if self.frame_size is None or isinstance(self.region, Normalised):
            return self.region
        return (np.reshape(self.region, (-1, 2)) * scale_factors(self.frame_size, (width, height))).ravel()


def labelled(targets: Sequence[Target], labels: Sequence[str] = ()) -> dict[str, Target]:
    """The targets by label: the one in `labels`, else their own, else their number from 1."""
    if labels and len(labels) != len(targets):
        raise InputError(f"there are {len(targets)} targets and {len(labels)} labels; give one label for each")
    named: dict[str, Target] = {}
    for number, target in enumerate(targets, 1):
        label = checked_label(labels[number - 1] if labels else target.label or str(number))
        if label in named:
            raise InputError(f"two targets have the label {label!r}")
        named[label] = target
    return named


def checked_label(text: str) -> str:
    # XML cannot hold control characters, even escaped.
    if not (label := text.strip()) or re.search(r"[\x00-\x08\x0a-\x1f\ufffe\uffff]", label):
        raise InputError(f"a label is one line of text; got {label!r}")
    # A pasted no-break space would make a second target that looks like the first.
    return label.replace("\N{NO-BREAK SPACE}", " ").encode(errors="replace").decode()


def read_targets(
    path: str | os.PathLike[str], *, start: int = 0, box_format: BoxFormat = "xywh", rows_are: BoxRows | None = None
) -> list[Target]:
    """The targets that a box file gives for frame `start`.

    Rows are targets, unless they are said to be frames or a column gives their frame. Rows that look like one target's
    path, as in a ground truth file, are refused until `rows_are` settles it.
    """
    rows = read_rows(path, box_format)
    if rows_are == "frames" and rows[0].frame is None:
        rows = rows[start : start + 1]
    elif rows[0].frame is not None:
        rows = [row for row in rows if row.frame == start]
    else:
        rows = without_summary(rows, path)
        if rows_are is None and _looks_like_a_path(rows):
            raise InputError(
                f"{path}: its {len(rows)} rows may be the frames of one target or as many targets; "
                "say which with --box-rows frames or --box-rows targets"
            )
    if not rows:
        raise InputError(f"{path}: has no box for frame {start}; frames count from 0")
    if len(rows) > MAX_TARGETS:
        raise InputError(f"{path}: has {len(rows):,} targets; the limit is {MAX_TARGETS:,}")
    return [Target(row.region, row.label, f"{path}, line {row.line}", row.frame_size) for row in rows]


def _looks_like_a_path(rows: list[Row]) -> bool:
    if len(rows) < 2 or len({row.label for row in rows}) == len(rows):
        return False
    boxes = enclosing_boxes(row.region for row in rows if has_area(row.region))
    return len(rows) > _MANY_TARGETS or 2 * (iou(boxes[:-1], boxes[1:]) > 0.5).sum() >= max(len(boxes) - 1, 1)
