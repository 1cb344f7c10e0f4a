"""What an export is made from, and what it consists of."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, NamedTuple, Protocol

from keepsight.formats.keyframe_text import KeyframeRow
from keepsight.formats.track_csv import TrackRow
from keepsight.formats.work_file import VideoFacts
from keepsight.geometry.instances import without_overlaps

# A frame in which the target is marked absent may be "tracked", and is of no other kind.
FrameKind = Literal["tracked", "seen", "lost", "untracked", "unmasked"]


class Track(Protocol):
    labels: list[str]
    numbers: dict[str, int]  # by label, for the formats that know targets by number
    classes: dict[str, str]  # by label; a target without a class is a class of its own
    video: VideoFacts | None
    rotated: bool
    masked: bool

    def rows(self, label: str | None = None) -> Iterator[TrackRow]:
        """In the order of frames, for one target or for all."""

    def stretches(self, label: str, kind: FrameKind) -> list[range]: ...

    def keyframes(self) -> Iterator[KeyframeRow]: ...


class File(NamedTuple):
    name: str  # within the export's folder, with forward slashes
    content: Iterable[str | bytes]  # in pieces, so that no export need fit in memory


@dataclass(frozen=True)
class Format:
    title: str
    files: Callable[[Track], Iterator[File]]
    needs_video: bool = False  # for the frames' size
    images: Callable[[Track], dict[int, str]] | None = None  # of a training set: its frames, and where each is kept
    has_masks: bool = False
    numbered: bool = False  # it has the targets' numbers and not their names


def frame_stem(frame: int) -> str:
    """As CVAT names the frames of a video."""
    return f"frame_{frame:06d}"


def frames_of(track: Track, *kinds: FrameKind) -> set[int]:
    """The frames that are of one of these kinds for any target."""
    stretches = (stretch for label in track.labels for kind in kinds for stretch in track.stretches(label, kind))
    return {frame for stretch in stretches for frame in stretch}


def visible_by_frame(track: Track) -> Iterator[tuple[int, list[TrackRow]]]:
    """Every tracked frame, also one in which no target is visible. No two masks share a pixel."""
    for frame, group in groupby(track.rows(), lambda row: row.frame):
        rows = [row for row in group if row.visible]
        masks = zip(rows, without_overlaps([row.mask for row in rows]), strict=True)
        yield frame, [row if mask is row.mask else replace(row, mask=mask) for row, mask in masks]


def class_numbers(track: Track, start: int) -> dict[str, int]:
    """By the classes' names, in the order of their first targets."""
    return {name: number for number, name in enumerate(dict.fromkeys(track.classes.values()), start)}
