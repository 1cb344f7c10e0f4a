"""A work file of version 1."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from keepsight.errors import InputError, KeepsightError
from keepsight.formats import work_schema
from keepsight.ui import views
from keepsight.ui.doubts import next_doubt
from tests.support.bright import bright_tracker  # noqa: F401
from tests.support.editing import entries, settle

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
CLIP = RELEASED / "data" / "clip.mp4"


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copyfile(RELEASED / "work.keepsight", tmp_path / "work.keepsight"))


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def test_every_row_and_step_of_undo_is_kept_and_the_new_edits_work(old, open_editor):
    tables = {name: sql(old, f"SELECT * FROM all_{name}") for name in ("targets", "absences", "boxes")}
    history = sql(old, "SELECT oldest, head, newest FROM history")
    with open_editor(CLIP) as editor:
        assert (sql(old, "PRAGMA user_version"), sql(old, "SELECT oldest, head, newest FROM history")) == (
            [(2,)],
            history,
        )
        for name, rows in tables.items():
            assert [row[: len(rows[0])] for row in sql(old, f"SELECT * FROM all_{name}")] == rows
        state = views.state(editor)
        assert (state["masks"], state["targets"][0]["unfinished"], state["targets"][0]["class"]) == (True, [], None)
        editor.classify(1, "disc")
    with open_editor(CLIP) as editor:
        assert views.state(editor)["targets"][0]["class"] == "disc"
        for _ in range(7):
            editor.travel(-1)
        assert (views.state(editor)["targets"], views.state(editor)["masks"]) == ([], False)


def test_its_interrupted_masks_and_its_jumps_are_found(old, open_editor):
    sql(old, "UPDATE all_boxes SET mask = NULL, polygon = NULL, x = x + 30 WHERE frame >= 27")
    with open_editor(CLIP) as editor:
        assert views.state(editor)["targets"][0]["unfinished"] == [[27, 29]]
        with editor.storage.reading() as work:
            assert next_doubt(work, 0, 1, backwards=False) == (27, 1)
        editor.go_on()
        settle(editor)
        assert all(entry.row.mask is not None for entry in entries(editor)[27:])


def test_it_stays_as_it_is_when_it_is_only_read_refused_or_cannot_be_migrated(old, open_editor, cli, monkeypatch):
    before = old.read_bytes()
    assert cli("convert", old, "--to", "coco", "-o", old.with_name("out")).status == 0
    with pytest.raises(InputError, match="another video"):
        open_editor()
    monkeypatch.setattr("keepsight.formats.work_file.STEPS", [[], [*work_schema.STEPS[1], "SELECT * FROM nowhere"]])
    with pytest.raises(KeepsightError, match="nowhere"):
        open_editor(CLIP)
    assert old.read_bytes() == before


def test_it_may_have_counted_fewer_frames_of_a_damaged_video(old, open_editor):
    sql(old, "UPDATE video SET length = 20")
    with open_editor(CLIP):
        assert sql(old, "SELECT length FROM video") == [(30,)]
