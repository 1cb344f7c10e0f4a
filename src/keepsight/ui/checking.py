"""Checking a track by following it the other way, from its far end to its keyframe.

Where the track went over to a look-alike, the second tracker stays on that one, and the two part.
"""

from contextlib import suppress
from dataclasses import dataclass

from keepsight.errors import InputError
from keepsight.geometry.boxes import iou
from keepsight.media.frames import Frame
from keepsight.methods.base import Result
from keepsight.tracks.following import Keyframe, Tracklet
from keepsight.tracks.targets import Target
from keepsight.tracks.work import IS_ABSENT, WorkFile
from keepsight.ui.storage import Storage

TOGETHER = 0.3  # the least overlap of two boxes around one thing; 0.5 also marks boxes that are merely loose


@dataclass(eq=False, kw_only=True)
class Check(Tracklet):
    target: int
    agreed: int  # the last frame in which the two were together

    def compare(self, storage: Storage, frame: Frame, result: Result) -> None:
        """Where they part, the frame before is marked, and the check starts afresh from the track's box."""
        with storage.writing(hurried=True) as work:
            (entry,) = work.entries([self.target], range(frame.index, frame.index + 1))
            has_parted = entry.row.visible and not (result.visible and iou(entry.row.box, result.box) >= TOGETHER)
            work.note(self.target, frame.index, "checked = 1")
            if has_parted and result.visible:
                work.note(self.target, self.agreed, "doubt = coalesce(nullif(doubt, ''), 'backwards')")
        if entry.row.visible:
            self.agreed = frame.index
        if has_parted and self.tracker:
            with suppress(InputError):  # a box outside the picture; the next frame's is tried
                self.tracker.init(frame.image, entry.row.box)


def due_checks(work: WorkFile) -> list[Check]:
    """One for each side of a keyframe that has boxes which are not checked yet."""
    assert work.video is not None
    inside = f"x < {work.video.width} AND y < {work.video.height} AND x + w > 0 AND y + h > 0 AND w * h > 0"
    sides = work.query(
        "SELECT target, origin, min(frame), max(frame) FROM boxes AS box"
        f" WHERE visible AND NOT checked AND frame != origin AND {inside} AND NOT {IS_ABSENT}"
        " GROUP BY target, origin, frame < origin"
    )
    checks = []
    for target, origin, first, last in sides:
        frames = range(last, first - 2, -1) if origin < first else range(first, last + 2)
        (entry,) = work.entries([target], range(frames[0], frames[0] + 1))
        start = Keyframe(frames[0], Target(entry.row.box), frames[0])
        checks.append(Check(entry.row.target, start, frames, target=target, agreed=frames[0]))
    return checks
