"""Targets, their boxes and their absences, kept on disk with a history of edits."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from keepsight.formats.track_csv import TrackRow
from keepsight.formats.work_file import TABLES, VideoFacts, read_video
from keepsight.geometry.boxes import Box
from keepsight.geometry.polygons import box_corners
from keepsight.geometry.regions import RunLengthMask
from keepsight.media.footage import Footage
from keepsight.media.frames import Frame
from keepsight.methods.base import Result
from keepsight.tracks.following import Keyframe
from keepsight.tracks.keyframes import Guidance
from keepsight.tracks.targets import Target

UNDO_DEPTH = 200
UNKNOWN_ORIGIN = -1  # of a box from a CSV
BRIDGED_ORIGIN = -2  # of one that was not tracked, but put between two that were
# A condition on a row of `boxes` that is called `box`.
IS_ABSENT = "EXISTS (SELECT 1 FROM absences WHERE target = box.target AND box.frame BETWEEN first AND last)"


class Entry(NamedTuple):
    target: int
    origin: int  # the keyframe that it was tracked from
    absent: bool  # marked so; the row is then not visible
    row: TrackRow


def video_facts(footage: Footage) -> VideoFacts:
    name, rate = footage.path.absolute().name.encode(errors="replace").decode(), float(footage.playback.rate)
    return VideoFacts(name, footage.width, footage.height, footage.length, rate, footage.fingerprint())


def packed_row(frame: Frame, label: str, result: Result) -> TrackRow:
    mask = None if result.mask is None else RunLengthMask.encode(result.mask)
    return TrackRow(frame.index, frame.time, label, result.box, result.score, result.visible, result.polygon, mask)


def unpacked_result(row: TrackRow, frame: Frame) -> Result:
    mask = None if row.mask is None else row.mask.decode(frame.image.shape[1], frame.image.shape[0])
    return Result(row.box, row.score, row.visible, mask, row.polygon)


class WorkFile:
    """Takes over a connection from `work_file`. Changes belong to the latest edit and last once committed."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection, self.video = connection, read_video(connection)
        self.frame_size = (self.video.width, self.video.height) if self.video else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def query(self, statement: str, *values: object) -> list[Any]:
        return self.connection.execute(statement, values).fetchall()

    def labels(self) -> dict[int, str]:
        """By the targets' numbers, which count from 1."""
        return dict(self.query("SELECT target, label FROM targets ORDER BY target"))

    def guidance(self, target: int) -> Guidance:
        keys = self.query(
            "SELECT frame, (SELECT min(frame) FROM boxes WHERE target = key.target AND origin = key.frame), x, y, w, h"
            " FROM boxes AS key WHERE target = ? AND origin = frame ORDER BY frame",
            target,
        )
        keyframes = [Keyframe(frame, Target(Box(*box)), back_to) for frame, back_to, *box in keys]
        absences = self.query("SELECT first, last FROM absences WHERE target = ? ORDER BY first", target)
        return Guidance(self.labels()[target], keyframes, [range(first, last + 1) for first, last in absences])

    def entries(self, targets: Sequence[int], frames: range = range(2**62)) -> Iterator[Entry]:
        """In the order of frames, and within a frame in that of `targets`."""
        labels, numbers = self.labels(), [str(int(target)) for target in targets]
        places = " ".join(f"WHEN {number} THEN {place}" for place, number in enumerate(numbers))
        found = self.connection.execute(
            f"SELECT target, frame, origin, {IS_ABSENT}, time, x, y, w, h, score, visible, polygon, mask"
            f" FROM boxes AS box WHERE target IN ({', '.join(numbers)}) AND frame >= ? AND frame < ? ORDER BY frame"
            + (f", CASE target {places} END" if len(numbers) > 1 else ""),
            (frames.start, frames.stop),
        )
        for target, frame, origin, absent, time, *sides, score, visible, corners, runs in found:
            box = Box(*sides)
            polygon = None if corners is None else np.frombuffer(corners, "<f8").reshape(4, 2)
            mask = None if runs is None else _unpack_mask(runs)
            if absent:
                score, visible, polygon, mask = 0.0, False, None if polygon is None else box_corners(box), None
            marks = bool(absent), origin == BRIDGED_ORIGIN, self.frame_size
            row = TrackRow(frame, time, labels[target], box, score, bool(visible), polygon, mask, *marks)
            yield Entry(target, origin, bool(absent), row)

    def add_target(self, label: str) -> int:
        ((target,),) = self.query("SELECT coalesce(max(target), 0) + 1 FROM targets")
        self._add("targets", target, label)
        return int(target)

    def rename_target(self, target: int, label: str) -> None:
        self._remove("targets", "target = ?", target)
        self._add("targets", target, label)

    def remove_target(self, target: int) -> None:
        for table in TABLES:
            self._remove(table, "target = ?", target)

    def put(self, target: int, origin: int, row: TrackRow) -> None:
        polygon = None if row.polygon is None else row.polygon.astype("<f8").tobytes()
        mask = None if row.mask is None else _pack_mask(row.mask)
        self._remove("boxes", "target = ? AND frame = ?", target, row.frame)
        numbers = map(float, (row.time, *row.box, row.score))
        self._add("boxes", target, row.frame, origin, *numbers, bool(row.visible), polygon, mask)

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

    def begin_edit(self) -> None:
        """Later changes are undone together. What could have been redone is dropped, and so is the far past."""
        ((head, newest),) = self.query("SELECT head, newest FROM history")
        for table in TABLES:
            if newest > head:
                self.query(f"DELETE FROM all_{table} WHERE born > ?", head)
                self.query(f"UPDATE all_{table} SET died = NULL WHERE died > ?", head)
            self.query(f"DELETE FROM all_{table} WHERE died <= ?", head + 1 - UNDO_DEPTH)
        self.query(
            "UPDATE history SET head = ?, newest = ?, oldest = max(oldest, ?)", *[head + 1] * 2, head + 1 - UNDO_DEPTH
        )

    def travel(self, edits: int) -> None:
        """-1 is undo and 1 is redo."""
        self.query("UPDATE history SET head = max(oldest, min(newest, head + ?))", edits)

    def _add(self, table: str, *values: object) -> None:
        self.query(f"INSERT INTO all_{table} SELECT {'?, ' * len(values)}head, NULL FROM history", *values)

    def _remove(self, table: str, condition: str, *values: object) -> None:
        chosen = f"rowid IN (SELECT id FROM {table} WHERE {condition})"
        self.query(f"UPDATE all_{table} SET died = (SELECT head FROM history) WHERE {chosen}", *values)


def _pack_mask(mask: RunLengthMask) -> bytes:
    return zlib.compress(np.concatenate([mask[:4], mask.runs]).astype("<i4").tobytes())


def _unpack_mask(data: bytes) -> RunLengthMask:
    numbers = np.frombuffer(zlib.decompress(data), "<i4")
    x, y, w, h = numbers[:4].tolist()
    return RunLengthMask(x, y, w, h, numbers[4:])
