"""What the page shows, as JSON."""

from typing import Any

from keepsight.formats.exports import FORMATS
from keepsight.tracks.drawing import target_color
from keepsight.tracks.work import IS_ABSENT, Entry, WorkFile
from keepsight.ui.editor import Editor

Json = dict[str, Any]


def setup(editor: Editor) -> Json:
    """What stays the same while the page is open."""
    formats = [{"name": name, "title": kind.title, "images": bool(kind.images)} for name, kind in FORMATS.items()]
    return {**vars(editor.video), "damage": editor.footage.damage, "work": editor.storage.path.name, "formats": formats}


def state(editor: Editor) -> Json:
    run = editor.run
    running = bool(run and run.active)  # read first, so that a finished run's last rows are in
    with editor.storage.reading() as work:
        ((oldest, head, newest),) = work.query("SELECT oldest, head, newest FROM history")
        return {
            "targets": [_target(work, target) for target in work.labels()],
            "canUndo": head > oldest,
            "canRedo": head < newest,
            "masks": editor.masks,
            "running": running,
            "problem": run and run.problem,
        }


def frame_results(editor: Editor, frame: int) -> Json:
    time = editor.footage.time(frame)
    with editor.storage.reading() as work:
        entries = work.entries(list(work.labels()), range(frame, frame + 1))
        return {"number": frame, "time": time, "results": [_result(entry) for entry in entries]}


def timeline(work: WorkFile, frames: range, bins: int) -> Json:
    """For each target, [bin, lowest score, all visible] of the bins that hold a box. The worst frame always shows."""
    statement = (
        "SELECT (frame - ?2) * ?4 / (?3 - ?2) AS bin, round(min(score), 3), min(visible) FROM boxes AS box"
        f" WHERE target = ?1 AND frame >= ?2 AND frame < ?3 AND NOT {IS_ABSENT} GROUP BY bin"
    )
    return {str(target): work.query(statement, target, frames.start, frames.stop, bins) for target in work.labels()}


def next_doubt(work: WorkFile, frame: int, threshold: float, *, backwards: bool) -> Json | None:
    """Where the nearest stretch of lost or low-scoring frames begins, going round at the video's end."""
    doubtful = f"(NOT visible OR score < ?2) AND origin != frame AND NOT {IS_ABSENT}"
    # A stretch begins at the end at which the tracker entered it.
    found = work.query(
        f"WITH doubts AS NOT MATERIALIZED (SELECT target, frame, origin FROM boxes AS box WHERE {doubtful})"
        " SELECT target, frame FROM doubts AS this WHERE NOT EXISTS (SELECT 1 FROM doubts WHERE target = this.target"
        " AND frame = this.frame + iif(this.origin < this.frame, -1, 1))"
        " ORDER BY (frame - ?1) * ?3 <= 0, frame * ?3, target LIMIT 1",
        frame,
        threshold,
        -1 if backwards else 1,
    )
    return {"target": found[0][0], "frame": found[0][1]} if found else None


def _target(work: WorkFile, target: int) -> Json:
    guide = work.guidance(target)
    return {
        "id": target,
        "label": guide.label,
        "color": "#{:02x}{:02x}{:02x}".format(*target_color(target - 1)),
        "keyframes": [key.frame for key in guide.keyframes],
        "absences": [[stretch[0], stretch[-1]] for stretch in guide.absences],
    }


def _result(entry: Entry) -> Json:
    row = entry.row
    return {
        "target": entry.target,
        "box": row.box,
        "score": row.score,
        "visible": row.visible,
        "absent": entry.absent,
        "keyframe": entry.origin == row.frame,
        "polygon": None if row.polygon is None else row.polygon.tolist(),
        "mask": None if row.mask is None else row.mask._asdict() | {"runs": row.mask.runs.tolist()},
    }
