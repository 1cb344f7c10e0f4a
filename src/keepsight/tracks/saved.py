"""A finished track, from our CSV or from the page's work file, for exporting and rendering."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, groupby
from pathlib import Path

import numpy as np

from keepsight.errors import InputError, refusals_from
from keepsight.formats.exports.base import FrameKind
from keepsight.formats.keyframe_text import KeyframeRow
from keepsight.formats.track_csv import TrackRow, read_track
from keepsight.formats.work_file import check_video, copy_work, is_database, storage_errors, temporary_work
from keepsight.geometry.regions import RunLengthMask
from keepsight.media.footage import Footage
from keepsight.media.images import read_labels
from keepsight.stretches import stretches_of
from keepsight.tracks.recording import mask_path
from keepsight.tracks.scaling import Size, scaled_labels, scaled_row
from keepsight.tracks.targets import checked_label
from keepsight.tracks.work import BRIDGED_ORIGIN, IS_ABSENT, UNKNOWN_ORIGIN, WorkFile, video_facts

_KINDS = {
    "tracked": "1",
    "seen": f"visible AND NOT {IS_ABSENT}",
    "lost": f"NOT visible AND NOT {IS_ABSENT}",
    "unmasked": f"visible AND mask IS NULL AND NOT {IS_ABSENT}",
}


class SavedTrack:
    """Its targets are in the order in which they first appear, as in a run from keyframes."""

    def __init__(self, work: WorkFile, chosen: Sequence[str] = (), *, states_size: bool = True) -> None:
        self.states_size = states_size  # a CSV of the first release does not, so it cannot be checked or scaled
        self._work, self.video = work, work.video
        first = "(SELECT min(frame) FROM boxes WHERE target = each.target)"
        found = work.query(f"SELECT label, target FROM targets AS each WHERE {first} NOTNULL ORDER BY {first}, target")
        self._targets: dict[str, int] = dict(found)
        if not found:
            raise InputError("there is no box yet")
        if unknown := [label for label in chosen if label not in self._targets]:
            raise InputError(f"no target is called {unknown[0]!r}; choose from {', '.join(map(repr, self._targets))}")
        self.labels = [label for label in self._targets if label in chosen or not chosen]
        self.numbers, named = _numbered(self.labels), work.classes()
        self.classes = {label: named.get(self._targets[label], label) for label in self.labels}
        self.rotated = bool(work.query("SELECT 1 FROM boxes WHERE polygon IS NOT NULL LIMIT 1"))
        # Masks that the user has turned off half way are not worth the frames that they would cost a training set.
        some, lacking = (work.query(f"SELECT 1 FROM boxes WHERE mask {test} LIMIT 1") for test in ("NOTNULL", "ISNULL"))
        self.masked = bool(some) and (work.wants_masks() or not lacking)

    def rows(self, label: str | None = None) -> Iterator[TrackRow]:
        """In the order of frames, for one target or for all."""
        targets = [self._targets[each] for each in ([label] if label else self.labels)]
        return (entry.row for entry in self._work.entries(targets))

    def absences(self, label: str) -> list[range]:
        return self._work.absences(self._targets[label])

    def stretches(self, label: str, kind: FrameKind) -> list[range]:
        target = self._targets[label]
        return self._work.untracked(target) if kind == "untracked" else self._work.stretches(target, _KINDS[kind])

    def keyframes(self) -> Iterator[KeyframeRow]:
        for label in self.labels:
            guide = self._work.guidance(self._targets[label])
            if not guide.keyframes:
                raise InputError("only the work file of `keepsight ui` knows its keyframes")
            for key in guide.keyframes:
                back_to = key.back_to if key.back_to < key.frame else None
                yield KeyframeRow(key.frame, label, np.array(key.target.region), back_to=back_to)
            for stretch in guide.absences:
                yield KeyframeRow(stretch[0], label, None, absent_until=stretch[-1])


def _numbered(labels: Sequence[str]) -> dict[str, int]:
    """A target that is called by a number has that number. The others count from 1."""
    own = {label: int(label) for label in labels if re.fullmatch(r"[1-9][0-9]{0,8}", label)}
    taken = set(own.values())
    free = (number for number in count(1) if number not in taken)
    return {label: own.get(label) or next(free) for label in labels}


@contextmanager
def open_track(
    path: Path, footage: Footage | None = None, masks: Path | None = None, labels: Sequence[str] = ()
) -> Iterator[SavedTrack]:
    """The track, checked against its `footage` and scaled to it. `masks` is the folder that was written with a CSV."""
    video, is_work = video_facts(footage) if footage else None, is_database(path)
    if is_work and masks:
        raise InputError(f"{path}: holds its own masks; --masks goes with a CSV")
    with storage_errors(path), WorkFile(copy_work(path) if is_work else temporary_work(video)) as work:
        states_size = is_work or _load_csv(work, path, footage, masks)
        if is_work and video:
            check_video(path, work.video, video)
        with refusals_from(path):
            track = SavedTrack(work, labels, states_size=states_size)
        yield track


def _load_csv(work: WorkFile, path: Path, footage: Footage | None, masks: Path | None) -> bool:
    """Returns whether it states its frames' size."""
    targets: dict[str, int] = {}
    absent: dict[int, list[int]] = {}
    stated: Size | None = None
    for row in read_track(path):
        with refusals_from(f"{path}, frame {row.frame} of {row.target!r}"):
            if row.target not in targets:
                row = dataclasses.replace(row, target=checked_label(row.target))
            stated = stated or row.frame_size
            work.frame_size = work.frame_size or stated
            row = scaled_row(row, row.frame_size or stated, work.frame_size)
            if footage:
                footage.check_frame(row.frame)
            if min(row.box[2:]) < 0:
                raise InputError("the box has a negative size")
            target = targets[row.target] = targets.get(row.target) or work.add_target(row.target)
            if work.query("SELECT 1 FROM boxes WHERE target = ? AND frame = ?", target, row.frame):
                raise InputError("there are two rows")
        work.put(target, BRIDGED_ORIGIN if row.bridged else UNKNOWN_ORIGIN, row)
        if row.absent:
            absent.setdefault(target, []).append(row.frame)
    if masks:
        _load_masks(work, list(targets.values()), masks, stated or work.frame_size)
    for target, frames in absent.items():
        for stretch in stretches_of(frames):
            work.mark(target, stretch, absent=True)
    return stated is not None


def _load_masks(work: WorkFile, targets: list[int], folder: Path, size: Size | None) -> None:
    """`size` is that of the frames on which the track was made."""
    # The frames are listed first, because a query must not run on while its table changes.
    for frame, _ in groupby(work.query("SELECT frame FROM boxes ORDER BY frame"), lambda found: found[0]):
        labels = read_labels(path := mask_path(folder, frame))
        if size and labels.shape != size[::-1]:
            raise InputError(f"{path}: is not of the tracked video's size, {size[0]}x{size[1]}")
        labels = scaled_labels(labels, work.frame_size)
        if labels.max() > len(targets):
            raise InputError(f"{path}: has more targets than the CSV, so it is not known which is which")
        for entry in list(work.entries(targets, range(frame, frame + 1))):
            mask = RunLengthMask.encode(labels == entry.target)
            work.put(entry.target, entry.origin, dataclasses.replace(entry.row, mask=mask))
