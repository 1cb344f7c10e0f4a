"""What an export is made from, and what it consists of."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Protocol

from keepsight.formats.keyframe_text import KeyframeRow
from keepsight.formats.track_csv import TrackRow
from keepsight.formats.work_file import VideoFacts


class Track(Protocol):
    labels: list[str]
    video: VideoFacts | None
    rotated: bool

    def rows(self, label: str | None = None) -> Iterator[TrackRow]:
        """In the order of frames, for one target or for all."""

    def keyframes(self) -> Iterator[KeyframeRow]: ...


class File(NamedTuple):
    name: str  # within the export's folder, with forward slashes
    content: Iterable[str | bytes]  # in pieces, so that no export need fit in memory


@dataclass(frozen=True)
class Format:
    title: str
    files: Callable[[Track], Iterator[File]]
    needs_video: bool = False  # for the frames' size
    image_folder: str | None = None  # where the format keeps the frames


def frame_stem(frame: int) -> str:
    """As CVAT names the frames of a video."""
    return f"frame_{frame:06d}"


def visible_by_frame(track: Track) -> Iterator[tuple[int, list[TrackRow]]]:
    """Every tracked frame, also one in which no target is visible."""
    for frame, rows in groupby(track.rows(), lambda row: row.frame):
        yield frame, [row for row in rows if row.visible]


def places(track: Track, start: int) -> dict[str, int]:
    return {label: place for place, label in enumerate(track.labels, start)}
