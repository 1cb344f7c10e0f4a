"""Targets, their boxes and their absences, kept on disk with a history of edits."""

import heapq
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from keepsight.errors import InputError
from keepsight.formats.track_csv import TrackRow
from keepsight.formats.work_file import VideoFacts, read_video
from keepsight.formats.work_schema import COLUMNS
from keepsight.geometry.boxes import Box
from keepsight.geometry.polygons import box_corners
from keepsight.geometry.regions import RunLengthMask
from keepsight.media.footage import Footage
from keepsight.media.frames import Frame
from keepsight.methods.base import Result
from keepsight.stretches import between, stretches_of
from keepsight.tracks.following import Keyframe
from keepsight.tracks.history import History
from keepsight.tracks.keyframes import Guidance
from keepsight.tracks.targets import Target

UNKNOWN_ORIGIN = -1  # of a box from a CSV
BRIDGED_ORIGIN = -2  # of one that was not tracked, but put between two that were
# A condition on a row of `boxes` that is called `box`. It looks at one absence, however many there are.
IS_ABSENT = (
    "coalesce((SELECT first <= box.frame FROM absences WHERE target = box.target AND last >= box.frame"
    " ORDER BY last LIMIT 1), 0)"
)


class Entry(NamedTuple):
    target: int
    origin: int  # the keyframe that it was tracked from
    absent: bool  # marked so; the row is then not visible
    row: TrackRow
    doubt: str = ""  # why the box may be wrong whatever its score, if it may


class Goal(NamedTuple):
    """How far a keyframe is to be tracked. It is stored, so that no edit, stop or crash can make the page forget it."""

    origin: int
    until: int  # the last frame, which is before `origin` for tracking backwards
    optional: bool = False  # it goes beyond what had been tracked, so the user may stop short of it


def video_facts(footage: Footage) -> VideoFacts:
    name = footage.path.absolute().name.encode(errors="replace").decode()
    rate = float(footage.playback.rate * footage.playback.slowdown)
    return VideoFacts(name, footage.width, footage.height, footage.length, rate, footage.fingerprint())


def packed_row(frame: Frame, label: str, result: Result) -> TrackRow:
    mask = None if result.mask is None else RunLengthMask.encode(result.mask)
    return TrackRow(frame.index, frame.time, label, result.box, result.score, result.visible, result.polygon, mask)


def unpacked_result(row: TrackRow, frame: Frame) -> Result:
    mask = None if row.mask is None else row.mask.decode(frame.image.shape[1], frame.image.shape[0])
    return Result(row.box, row.score, row.visible, mask, row.polygon)


class WorkFile(History):
    """Takes over a connection from `work_file`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection)
        self.video = read_video(connection)
        self.frame_size = (self.video.width, self.video.height) if self.video else None

    def labels(self) -> dict[int, str]:
        """By the targets' numbers, which count from 1."""
        return dict(self.query("SELECT target, label FROM targets ORDER BY target"))

    def check_target(self, target: int) -> None:
        if target not in self.labels():
            raise InputError("that target is no longer there")

    def label(self, target: int) -> str:
        return str(self.query("SELECT label FROM targets WHERE target = ?", target)[0][0])

    def classes(self) -> dict[int, str]:
        """Of the targets that have one."""
        return dict(self.query("SELECT target, name FROM classes"))

    def wants_masks(self) -> bool:
        return bool(self.query("SELECT 1 FROM options WHERE masks"))

    def guidance(self, target: int) -> Guidance:
        keys = self.query(
            "SELECT frame, (SELECT min(frame) FROM boxes WHERE target = key.target AND origin = key.frame), x, y, w, h"
            " FROM boxes AS key WHERE target = ? AND origin = frame ORDER BY frame",
            target,
        )
        keyframes = [Keyframe(frame, Target(Box(*box)), back_to) for frame, back_to, *box in keys]
        return Guidance(self.label(target), keyframes, self.absences(target))

    def origin_at(self, target: int, frame: int) -> int | None:
        found = self.query("SELECT origin FROM boxes WHERE target = ? AND frame = ?", target, frame)
        return found[0][0] if found else None

    def holds(self, target: int, origin: int, row: TrackRow) -> bool:
        """Whether the row would add nothing to the one that is there."""
        same = "target = ? AND frame = ? AND (origin, x, y, w, h) = (?, ?, ?, ?, ?) AND (mask NOTNULL OR ?)"
        values = target, row.frame, origin, *map(float, row.box), row.mask is None
        return bool(self.query(f"SELECT 1 FROM boxes WHERE {same}", *values))

    def absences(self, target: int) -> list[range]:
        found = self.query("SELECT first, last FROM absences WHERE target = ? ORDER BY last", target)
        return [range(first, last + 1) for first, last in found]

    def stretches(self, target: int, condition: str = "1") -> list[range]:
        """The frames whose row of `boxes`, called `box`, meets an SQL condition."""
        statement = f"SELECT frame FROM boxes AS box WHERE target = ? AND {condition} ORDER BY frame"
        return stretches_of(frame for (frame,) in self.connection.execute(statement, (target,)))

    def untracked(self, target: int) -> list[range]:
        """The frames without a box in which the target is not marked absent. Without a video, up to the last box."""
        length = self.video.length if self.video else self.last_frame() + 1
        return between([*self.stretches(target), *self.absences(target)], length)

    def last_frame(self) -> int:
        ends = "SELECT (SELECT max(frame) FROM boxes WHERE target = each.target) AS frame FROM targets AS each"
        return int(self.query(f"SELECT coalesce(max(frame), -1) FROM ({ends})")[0][0])

    def entries(self, targets: Sequence[int], frames: range = range(2**62)) -> Iterator[Entry]:
        """In the order of frames, and within a frame in that of `targets`."""
        labels = self.labels()
        tracks = [self._entries(target, labels[target], frames) for target in targets]
        return heapq.merge(*tracks, key=lambda entry: entry.row.frame)

    def _entries(self, target: int, label: str, frames: range) -> Iterator[Entry]:
        found = self.connection.execute(
            f"SELECT frame, origin, {IS_ABSENT}, time, x, y, w, h, score, visible, polygon, mask, doubt"
            " FROM boxes AS box WHERE target = ? AND frame >= ? AND frame < ? ORDER BY frame",
            (target, frames.start, frames.stop),
        )
        for frame, origin, absent, time, *sides, score, visible, corners, runs, doubt in found:
            box = Box(*sides)
            polygon = None if corners is None else np.frombuffer(corners, "<f8").reshape(4, 2)
            mask = None if runs is None else _unpack_mask(runs)
            if absent:
                score, visible, polygon, mask = 0.0, False, None if polygon is None else box_corners(box), None
            marks = bool(absent), origin == BRIDGED_ORIGIN, self.frame_size
            row = TrackRow(frame, time, label, box, score, bool(visible), polygon, mask, *marks)
            yield Entry(target, origin, bool(absent), row, doubt or "")

    def add_target(self, label: str) -> int:
        """Not with the number of a removed one, which a page may still be showing."""
        ((target,),) = self.query("SELECT coalesce(max(target), 0) + 1 FROM all_targets")
        self._add("targets", target, label)
        return int(target)

    def rename_target(self, target: int, label: str) -> None:
        self._remove("targets", "target = ?", target)
        self._add("targets", target, label)

    def set_class(self, target: int, name: str | None) -> None:
        self._remove("classes", "target = ?", target)
        if name:
            self._add("classes", target, name)

    def want_masks(self, masks: bool) -> None:
        self._remove("options", "1")
        self._add("options", masks)

    def remove_target(self, target: int) -> None:
        for table, columns in COLUMNS.items():
            if columns.startswith("target"):
                self._remove(table, "target = ?", target)

    def goals(self, target: int) -> list[Goal]:
        found = self.query("SELECT origin, until, optional FROM goals WHERE target = ? ORDER BY origin, until", target)
        return [Goal(origin, until, bool(optional)) for origin, until, optional in found]

    def set_goals(self, target: int, goals: Iterable[Goal]) -> None:
        self._remove("goals", "target = ?", target)
        for goal in dict.fromkeys(goals):
            self._add("goals", target, *goal)

    def drop_optional_goals(self) -> None:
        self._remove("goals", "optional")

    def put(self, target: int, origin: int, row: TrackRow, doubt: str = "") -> None:
        polygon = None if row.polygon is None else row.polygon.astype("<f8").tobytes()
        mask = None if row.mask is None else _pack_mask(row.mask)
        self._remove("boxes", "target = ? AND frame = ?", target, row.frame)
        numbers = map(float, (row.time, *row.box, row.score))
        self._add("boxes", target, row.frame, origin, *numbers, bool(row.visible), polygon, mask, doubt)

    def note(self, target: int, frame: int, assignment: str, *values: object) -> None:
        """Record what was found out about a box, by an SQL assignment. It is no edit."""
        box = "(SELECT id FROM boxes WHERE target = ? AND frame = ?)"
        self.query(f"UPDATE all_boxes SET {assignment} WHERE rowid = {box}", *values, target, frame)

    def remove_boxes(self, target: int, origin: int, frames: range) -> None:
        """Those in `frames` that were tracked from the keyframe `origin`."""
        condition = "target = ? AND origin = ? AND frame >= ? AND frame < ?"
        self._remove("boxes", condition, target, origin, frames.start, frames.stop)

    def mark(self, target: int, frames: range, *, absent: bool) -> None:
        touching = "target = ? AND last >= ? AND first <= ?", target, frames.start - 1, frames.stop
        ((first, last),) = self.query(f"SELECT min(first), max(last) FROM absences WHERE {touching[0]}", *touching[1:])
        whole = frames if first is None else range(min(first, frames.start), max(last + 1, frames.stop))
        self._remove("absences", *touching)
        for stretch in [whole] if absent else [range(whole.start, frames.start), range(frames.stop, whole.stop)]:
            if stretch:
                self._add("absences", target, stretch[0], stretch[-1])


def _pack_mask(mask: RunLengthMask) -> bytes:
    return zlib.compress(np.concatenate([mask[:4], mask.runs]).astype("<i4").tobytes())


def _unpack_mask(data: bytes) -> RunLengthMask:
    numbers = np.frombuffer(zlib.decompress(data), "<i4")
    x, y, w, h = numbers[:4].tolist()
    return RunLengthMask(x, y, w, h, numbers[4:])
