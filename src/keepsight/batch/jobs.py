"""The table of jobs: a row for each target, with its video."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from keepsight.errors import InputError, refusals_from
from keepsight.formats.box_text import FRAME_COLUMN, BoxFormat, Row, frame_number, has_area, read_rows, without_summary
from keepsight.formats.keyframe_text import KeyframeRow
from keepsight.formats.spreadsheet import from_cell

_VIDEO_COLUMN = "video|(video)?(file|filename|path)|source|clip"
_START_COLUMN = f"{FRAME_COLUMN}|start|(start|first)frame"


@dataclass(frozen=True)
class Job:
    video: Path  # absolute, for workers that run elsewhere
    name: str  # of its CSV within the output folder, with forward slashes and without the suffix
    boxes: list[KeyframeRow]
    table: Path  # where the boxes came from


def read_jobs(path: Path, box_format: BoxFormat = "xywh") -> list[Job]:
    """A job for each video, in the order in which they first appear. Their paths start from the table's folder."""
    boxes: dict[Path, list[KeyframeRow]] = defaultdict(list)
    rows = {row.line: row for row in read_rows(path, box_format, videos=True)}
    # A spreadsheet's row of sums has its name where the video would be.
    named = [row._replace(label=row.label or _cell(row, _VIDEO_COLUMN)) for row in rows.values()]
    for row in (rows[each.line] for each in without_summary(named, path)):
        with refusals_from(f"{path}, line {row.line}"):
            if not (text := from_cell(_cell(row, _VIDEO_COLUMN))):
                raise InputError("the row needs a file or a folder in a column called video")
            if not has_area(row.region):
                raise InputError("the row needs a box of four numbers, with an area")
            frame = frame_number(_cell(row, _START_COLUMN) or "0")
        video = Path(os.path.abspath(path.parent / os.path.expanduser(text)))  # noqa: PTH100, PTH111
        boxes[video].append(KeyframeRow(frame, row.label, row.region, line=row.line))
    return [
        Job(video, name, _labelled(boxes[video]), path) for video, name in zip(boxes, _names([*boxes]), strict=True)
    ]


def _cell(row: Row, column: str) -> str:
    return next((cell for name, cell in row.cells.items() if re.fullmatch(column, name)), "")


def _labelled(boxes: list[KeyframeRow]) -> list[KeyframeRow]:
    """A row without a label is a target of its own, named by its place among the video's rows."""
    taken = {box.label for box in boxes}
    numbers = (str(number) for number in range(1, 2 * len(boxes) + 1) if str(number) not in taken)
    return [box._replace(label=box.label or next(numbers)) for box in boxes]


def _names(videos: Sequence[Path]) -> list[str]:
    """A video's own name, or where several share one, its path below their common folder.

    Names that differ only in case count as one, as they do on Windows and macOS.
    """
    names = [video.name if video.is_dir() else video.stem for video in videos]
    namesakes = defaultdict(list)
    for video, name in zip(videos, names, strict=True):
        namesakes[name.casefold()].append(video.parent)
    for place, video in enumerate(videos):
        if len(others := namesakes[names[place].casefold()]) > 1:
            common = os.path.commonpath([other for other in others if other.drive == video.drive])
            names[place] = video.relative_to(common).as_posix()
    taken = Counter(name.casefold() for name in names)
    for video, name in zip(videos, names, strict=True):
        if taken[name.casefold()] > 1 or f"{name}.partial".casefold() in taken:
            raise InputError(f"{video}: its track would be taken for that of another video; rename one of them")
    return names
