"""What the page shows, as JSON."""

from pathlib import PurePath
from typing import Any

from keepsight.formats.exports import FORMATS
from keepsight.geometry.instances import without_overlaps
from keepsight.stretches import in_words
from keepsight.tracks.blurring import whole_blurs
from keepsight.tracks.drawing import target_color
from keepsight.tracks.exporting import missing
from keepsight.tracks.work import IS_ABSENT, Entry, WorkFile
from keepsight.ui.doubts import doubt_level
from keepsight.ui.editor import Editor
from keepsight.ui.exports import VIDEOS, Order, Writing
from keepsight.ui.planning import Plan

Json = dict[str, Any]
SHEET_TILES = 60


def setup(editor: Editor) -> Json:
    """What stays the same while the page is open."""
    formats: list[Json] = [{"name": name, "title": title, "video": True} for name, (title, _) in VIDEOS.items()]
    formats += [{"name": name, "title": kind.title, "images": bool(kind.images)} for name, kind in FORMATS.items()]
    damage = editor.footage.damage_in(range(editor.video.length))
    return {**vars(editor.video), "damage": damage, "work": editor.storage.path.name, "formats": formats}


def state(editor: Editor) -> Json:
    with editor.between_edits() as run:
        activity = run.activity if run and run.active else None  # read first, so that a finished run's last rows are in
        with editor.storage.reading() as work:
            ((oldest, head, newest),) = work.query("SELECT oldest, head, newest FROM history")
            classes = work.classes()
            return {
                "targets": [_target(work, target) | {"class": classes.get(target)} for target in work.labels()],
                "canUndo": head > oldest,
                "canRedo": head < newest,
                "masks": work.wants_masks(),
                "doubtLevel": doubt_level(work),
                "activity": activity,
                "problem": run and run.problem,
            }


def frame_results(editor: Editor, frame: int) -> Json:
    time = editor.footage.time(frame)
    with editor.storage.reading() as work:
        entries = list(work.entries(list(work.labels()), range(frame, frame + 1)))
    masks = without_overlaps([entry.row.mask for entry in entries])
    results = [
        _result(entry) | {"mask": mask and mask._asdict() | {"runs": mask.runs.tolist()}}
        for entry, mask in zip(entries, masks, strict=True)
    ]
    return {"number": frame, "time": time, "results": results}


def timeline(work: WorkFile, frames: range, bins: int) -> Json:
    """For each target, [bin, lowest score, all visible, any suspect] of the bins that hold a box."""
    statement = (
        "SELECT (frame - ?2) * ?4 / (?3 - ?2) AS bin, round(min(score), 3), min(visible), max(doubt != '')"
        f" FROM boxes AS box WHERE target = ?1 AND frame >= ?2 AND frame < ?3 AND NOT {IS_ABSENT} GROUP BY bin"
    )
    return {str(target): work.query(statement, target, frames.start, frames.stop, bins) for target in work.labels()}


def sheet(work: WorkFile, target: int, frames: range) -> list[Json]:
    """Results spread evenly over the target's boxes. A suspect one or a keyframe stands for its neighbours."""
    found = work.query(
        "SELECT frame, coalesce(doubt, '') != '', origin = frame FROM boxes AS box"
        f" WHERE target = ? AND frame >= ? AND frame < ? AND NOT {IS_ABSENT} ORDER BY frame",
        target,
        frames.start,
        frames.stop,
    )
    count = min(len(found), SHEET_TILES)
    parts = (found[len(found) * place // count : len(found) * (place + 1) // count] for place in range(count))
    chosen = (max(part, key=lambda row: row[1:])[0] for part in parts)
    return [_result(entry) for frame in chosen for entry in work.entries([target], range(frame, frame + 1))]


def export_preview(work: WorkFile, order: Order) -> Json:
    """What the user should know before it is written."""
    assert work.video is not None
    track, targets = order.track(work), {label: target for target, label in work.labels().items()}
    if order.format == "blurred":
        blurs = whole_blurs(track, range(work.video.length))
        warnings = [
            f"{label!r} may show, since its box may have gone astray in {in_words(stretches)}. Press D to look."
            for label in track.labels
            if (stretches := work.stretches(targets[label], f"doubt != '' AND NOT {IS_ABSENT}"))
        ]
    else:
        blurs, warnings = [], missing(track, order.format)
    is_numbered = order.format in FORMATS and FORMATS[order.format].numbered
    return {
        "missing": warnings,
        "blurs": [
            {"target": targets[label], "label": label, "first": frames[0], "last": frames[-1], "reason": reason}
            for label, frames, reason in blurs
        ],
        "numbers": sorted((number, label) for label, number in track.numbers.items() if is_numbered),
    }


def export_progress(writing: Writing, video_name: str) -> Json:
    running = writing.active
    name = writing.file and f"{PurePath(video_name).stem}-{writing.order.format}{writing.file.suffix}"
    counts = {"number": writing.number, "done": writing.done, "total": writing.total}
    return counts | {"running": running, "file": name, "problem": writing.problem}


def _target(work: WorkFile, target: int) -> Json:
    plan = Plan(work, target)
    return {
        "id": target,
        "label": plan.guide.label,
        "color": "#{:02x}{:02x}{:02x}".format(*target_color(target - 1)),
        "keyframes": [key.frame for key in plan.guide.keyframes],
        "absences": [[stretch[0], stretch[-1]] for stretch in plan.guide.absences],
        "unfinished": [[stretch[0], stretch[-1]] for stretch in plan.unfinished()],
    }


def _result(entry: Entry) -> Json:
    row = entry.row
    return {
        "target": entry.target,
        "frame": row.frame,
        "box": row.box,
        "score": row.score,
        "visible": row.visible,
        "absent": entry.absent,
        "keyframe": entry.origin == row.frame,
        "doubt": entry.doubt,
        "polygon": None if row.polygon is None else row.polygon.tolist(),
    }
