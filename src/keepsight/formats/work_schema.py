"""The tables of the work file, as the steps from each version to the next. A new file takes them all.

Rows are never changed by an edit. Each records the edit that made it (`born`) and the one that replaced it (`died`),
and the views show the rows that are alive at edit `head`. Undo and redo only move `head`.
"""

APPLICATION = int.from_bytes(b"kpst")
# The tables with a history, and the columns that a new row gives.
COLUMNS = {
    "targets": "target, label",
    "classes": "target, name",
    "absences": "target, first, last",
    "boxes": "target, frame, origin, time, x, y, w, h, score, visible, polygon, mask, doubt",
    "goals": "target, origin, until, optional",
    "options": "masks",
}


def _with_history(table: str, columns: str) -> list[str]:
    return [
        f"CREATE TABLE all_{table} ({columns}, born INTEGER NOT NULL, died INTEGER)",
        f"CREATE VIEW {table} AS SELECT rowid AS id, * FROM all_{table} WHERE born <= (SELECT head FROM history)"
        " AND (died IS NULL OR died > (SELECT head FROM history))",
    ]


_VERSION_1 = [
    f"PRAGMA application_id = {APPLICATION}",
    "CREATE TABLE video (name TEXT, width INTEGER, height INTEGER, length INTEGER, rate REAL, fingerprint TEXT)",
    "CREATE TABLE history (oldest INTEGER, head INTEGER, newest INTEGER, owner TEXT)",
    "INSERT INTO history VALUES (0, 0, 0, NULL)",
    *_with_history("targets", "target INTEGER, label TEXT"),
    *_with_history("absences", "target INTEGER, first INTEGER, last INTEGER"),
    # `origin` is the keyframe that a box was tracked from, which for a keyframe is itself.
    *_with_history(
        "boxes",
        "target INTEGER, frame INTEGER, origin INTEGER, time REAL, x REAL, y REAL, w REAL, h REAL,"
        " score REAL, visible INTEGER, polygon BLOB, mask BLOB",
    ),
    "CREATE INDEX by_frame ON all_boxes (target, frame)",
    "CREATE INDEX by_origin ON all_boxes (target, origin, frame)",
    "CREATE INDEX keyframes ON all_boxes (target, frame) WHERE origin = frame",
    "CREATE INDEX replaced ON all_boxes (died) WHERE died IS NOT NULL",
]

_VERSION_2 = [
    *_with_history("classes", "target INTEGER, name TEXT"),
    # The keyframe `origin` is to be tracked as far as `until`. Stop gives up the goals that are `optional`.
    *_with_history("goals", "target INTEGER, origin INTEGER, until INTEGER, optional INTEGER"),
    *_with_history("options", "masks INTEGER"),
    # Version 1 took masks to be on wherever there was one.
    "INSERT INTO all_options SELECT 1, min(born), CASE WHEN count(died) = count(*) THEN max(died) END"
    " FROM all_boxes WHERE mask IS NOT NULL GROUP BY mask IS NULL",
    "CREATE TABLE preferences (doubt_level INTEGER)",
    "INSERT INTO preferences VALUES (50)",
    # What was found out about a box, which is no edit. `doubt` is NULL until it is looked for, then '' for none.
    "ALTER TABLE all_boxes ADD COLUMN doubt TEXT",
    "ALTER TABLE all_boxes ADD COLUMN checked INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX unmasked ON all_boxes (target, origin, frame) WHERE mask IS NULL",
    "CREATE INDEX by_end ON all_absences (target, last)",
    "CREATE INDEX by_target ON all_goals (target)",
]

STEPS = [_VERSION_1, _VERSION_2]
VERSION = len(STEPS)
