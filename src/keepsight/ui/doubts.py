"""Where a track may be wrong."""

from keepsight.geometry.boxes import Box
from keepsight.tracks.changes import ChangeDetector
from keepsight.tracks.work import IS_ABSENT, WorkFile


def doubt_level(work: WorkFile) -> int:
    """In percent: the score below which the user doubts a box."""
    return int(work.query("SELECT doubt_level FROM preferences")[0][0])


def next_doubt(work: WorkFile, frame: int, selected: int, *, backwards: bool) -> tuple[int, int] | None:
    """The frame and target of the nearest doubtful stretch, going round at the video's end."""
    stops = sorted((start, target) for target in work.labels() for start in _starts(work, target))
    if backwards:
        return next((stop for stop in reversed(stops) if stop < (frame, selected)), stops[-1] if stops else None)
    return next((stop for stop in stops if stop > (frame, selected)), stops[0] if stops else None)


def find_changes(work: WorkFile) -> None:
    """In the boxes that were saved before changes were looked for. Their frames are not at hand."""
    for target, origin in work.query("SELECT DISTINCT target, origin FROM boxes WHERE doubt IS NULL"):
        for side in ("frame >= origin ORDER BY frame", "frame <= origin ORDER BY frame DESC"):
            changes, rows = ChangeDetector(), f"FROM boxes WHERE target = ? AND origin = ? AND {side}"
            for frame, visible, *box in work.query(f"SELECT frame, visible, x, y, w, h {rows}", target, origin):
                work.note(target, frame, "doubt = coalesce(doubt, ?)", changes.sudden(Box(*box)) if visible else "")


def _starts(work: WorkFile, target: int) -> list[int]:
    """A stretch begins where the tracker entered it. A suspect box counts by itself, even among poor ones."""
    found = work.query(
        "SELECT frame, origin, coalesce(doubt, '') != '' FROM boxes AS box"
        f" WHERE target = ? AND (NOT visible OR score < ? OR doubt != '') AND origin != frame AND NOT {IS_ABSENT}",
        target,
        doubt_level(work) / 100,
    )
    suspect = {frame: bool(is_suspect) for frame, _, is_suspect in found}
    previous = {frame: frame - 1 if origin < frame else frame + 1 for frame, origin, _ in found}
    starts = [frame for frame, before in previous.items() if before not in suspect or suspect[frame] > suspect[before]]
    return starts + [stretch.start for stretch in work.untracked(target)]
