"""Boxes around objects that the user wants followed."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from keepsight.errors import InputError, refusals_from
from keepsight.formats.box_text import Row, read_rows
from keepsight.formats.spreadsheet import from_cell
from keepsight.geometry.boxes import Box
from keepsight.geometry.starts import checked_start
from keepsight.media.footage import Footage


class Seed(NamedTuple):
    frame: int
    box: Box


def read_seeds(file: Path, folder: Path, videos: Sequence[Path]) -> dict[Path, list[Seed]]:
    """The seeds of each of `videos`, which are paths from `folder`. Of the rows of one track, the first counts."""
    by_name = defaultdict(set)
    for video in videos:
        for name in (video.as_posix(), video.with_suffix("").as_posix(), video.name, video.stem):
            by_name[name].add(video)
    firsts: dict[Path, dict[object, Row]] = defaultdict(dict)
    for row in (row for row in read_rows(file, numbered=True) if not row.empty):
        name = from_cell(row.cells.get("video") or row.cells.get("clip") or "").replace("\\", "/")
        if not name or row.frame is None:
            raise InputError(f"{file}, line {row.line}: expected values under the header video,frame,x,y,w,h")
        matches = {Path(name)} & by_name[name] or by_name[name]
        if len(matches) != 1:
            problem = f"may be {' or '.join(map(str, sorted(matches)[:2]))}" if matches else f"is no video in {folder}"
            raise InputError(f"{file}, line {row.line}: {name} {problem}")
        firsts[min(matches)].setdefault(row.cells.get("track") or row.label or row.line, row)
    seeds = {}
    for video, rows in firsts.items():
        with Footage(folder / video) as footage:
            seeds[video] = [_seed(file, row, footage) for row in rows.values()]
    return seeds


def _seed(file: Path, row: Row, footage: Footage) -> Seed:
    assert row.frame is not None
    with refusals_from(f"{file}, line {row.line}"):
        footage.check_frame(row.frame)
        return Seed(row.frame, checked_start(row.region, width=footage.width, height=footage.height).box)
