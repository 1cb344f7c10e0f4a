import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from keepsight import Tracker
from keepsight.errors import InputError, KeepsightError
from keepsight.geometry.boxes import Box
from keepsight.segmentation.outliner import Outliner
from keepsight.tracks import history
from keepsight.ui import views
from keepsight.ui.doubts import next_doubt
from tests.support.bright import Bright, BrightConfig, bright_tracker  # noqa: F401
from tests.support.editing import boxes, draw, entries, origins, settle, track
from tests.support.scenes import JUMP, LENGTH, lower_box, upper_box
from tests.support.segmenters import BrightSegmenter
from tests.support.videos import square_frames, write_video


def test_a_correction_tracks_again_up_to_the_next_one_and_no_further(editor):
    draw(editor, None, 0, upper_box(0))
    draw(editor, None, 0, lower_box(0))
    assert boxes(editor) == {0: upper_box(0)}
    track(editor)
    assert boxes(editor) == {frame: upper_box(frame) for frame in range(JUMP)}
    other = entries(editor, 2)
    draw(editor, 1, 18, (63.5, 7.5, 13, 13))
    later = entries(editor)[18:]
    draw(editor, 1, JUMP, upper_box(JUMP))
    assert boxes(editor) == {frame: upper_box(frame) for frame in range(LENGTH)} | {18: (63.5, 7.5, 13, 13)}
    assert origins(editor) == [0] * 10 + [10] * 8 + [18] * 6
    assert (entries(editor)[18:], entries(editor, 2)) == (later, other)


def test_backwards_from_a_later_keyframe_ends_at_the_one_before_and_survives_its_redrawing(editor):
    draw(editor, None, 4, upper_box(4))
    track(editor)
    draw(editor, 1, 15, upper_box(15))
    track(editor, 8, 1, backwards=True)
    assert origins(editor) == [4] * 15 + [15] * 9
    track(editor, 15, 1, backwards=True)
    draw(editor, 1, 4, upper_box(4))
    assert origins(editor) == [4] * 5 + [15] * 19
    draw(editor, 1, 9, upper_box(9))
    assert origins(editor) == [4] * 5 + [9] * 10 + [15] * 9
    with pytest.raises(InputError, match="nothing left to track forwards"):
        editor.track(0, 1, False)


def test_tracking_backwards_fills_every_gap_before_the_playhead_and_replaces_nothing(editor):
    for target, frame in [(None, 3), (1, 12), (None, 5), (2, 20)]:
        draw(editor, target, frame, lower_box(frame))
    track(editor, 12, 1, backwards=True)
    assert (origins(editor), origins(editor, 2)) == ([3] * 4 + [12] * 9, [5] * 6 + [20] * 15)
    with pytest.raises(InputError, match=r"'1' is not tracked in 11 frames \(13 to 23\)"):
        editor.track(23, 1, True)


def test_a_stopped_run_goes_on_where_it_was_and_a_correction_goes_no_further(editor, brake):
    draw(editor, None, 0, lower_box(0))
    brake.allow(0)
    editor.track(0, 1, False)
    brake.allow(4)
    editor.stop()
    brake.allow()
    assert list(boxes(editor)) == list(range(6))
    draw(editor, 1, 2, lower_box(2))
    assert (list(boxes(editor)), brake.taken) == (list(range(6)), 5 + 3)
    track(editor, 5)
    assert (len(boxes(editor)), brake.taken) == (LENGTH, 5 + 21)


def test_a_run_outlasts_refusals_and_takes_in_corrections(editor, brake):
    draw(editor, None, 0, lower_box(0))
    draw(editor, None, 0, upper_box(0))
    brake.allow(0)
    editor.track(0, 1, False)
    brake.allow(8)
    for refused in (lambda: editor.rename(1, "2"), lambda: editor.remove_keyframe(1, 2)):
        with pytest.raises(InputError):
            refused()
    editor.draw(2, JUMP, upper_box(JUMP))
    brake.allow()
    assert (len(boxes(editor, 1)), len(boxes(editor, 2)), brake.taken) == (LENGTH, LENGTH, 2 * LENGTH - 3)


def test_absence_hides_a_stretch_until_the_target_is_drawn_again(editor):
    draw(editor, None, 0, lower_box(0))
    track(editor)
    editor.mark(1, 9, 5, True)
    editor.mark(1, 10, 14, True)
    editor.mark(1, 7, 7, False)
    draw(editor, 1, 12, lower_box(12))
    assert views.state(editor)["targets"][0]["absences"] == [[5, 6], [8, 11]]
    assert boxes(editor) == {frame: lower_box(frame) for frame in range(LENGTH) if frame not in (5, 6, 8, 9, 10, 11)}


def test_the_timeline_and_the_jump_find_the_doubtful_frames(editor):
    draw(editor, None, 0, upper_box(0))
    draw(editor, None, 20, upper_box(20))
    track(editor)
    track(editor, backwards=True)
    with editor.storage.reading() as work:
        assert views.timeline(work, range(LENGTH), 3)["1"] == [(0, 0.75, 1, 0), (1, 0, 0, 0), (2, 0, 0, 0)]
        assert [next_doubt(work, frame, 2, backwards=False) for frame in (0, 9, 10)] == [(9, 2), (10, 1), (9, 2)]
        assert next_doubt(work, 20, 1, backwards=True) == (10, 1)
        editor.set_doubt_level(80)
        assert next_doubt(work, 0, 1, backwards=False) == (1, 1)
    editor.set_doubt_level(50)
    editor.remove(2)
    editor.mark(1, JUMP, LENGTH - 1, True)
    with editor.storage.reading() as work:
        assert next_doubt(work, 0, 1, backwards=False) is None


def test_the_backward_check_marks_where_the_track_went_over_to_another_target(editor, brake):
    draw(editor, None, 0, lower_box(0))
    track(editor)
    with editor.storage.writing() as work:
        for entry in entries(editor)[15:]:
            work.put(1, 0, replace(entry.row, box=Box(*upper_box(entry.row.frame))))
    before, brake.taken = boxes(editor), 0
    for _ in range(2):  # the second time, nothing is left to check
        editor.go_on(checks=True)
        settle(editor)
    assert {entry.row.frame: entry.doubt for entry in entries(editor) if entry.doubt} == {15: "backwards"}
    assert (boxes(editor), brake.taken) == (before, LENGTH - 1)


def test_a_new_edit_drops_the_redo_and_old_history_is_pruned(editor, monkeypatch):
    monkeypatch.setattr(history, "UNDO_DEPTH", 2)
    draw(editor, None, 0, upper_box(0))
    for label in "abcd":
        editor.rename(1, label)
    for _ in range(4):
        editor.travel(-1)
    assert views.state(editor)["targets"][0]["label"] == "b"
    editor.rename(1, "e")
    editor.travel(1)
    with editor.storage.reading() as work:
        assert work.labels() == {1: "e"}
        assert work.query("SELECT label FROM all_targets") == [("b",), ("e",)]


def test_masks_are_added_to_what_was_tracked_and_equal_the_command_lines(editor, cli, scene, tmp_path):
    draw(editor, None, LENGTH - 2, lower_box(LENGTH - 2))
    track(editor)
    editor.set_masks(True)
    settle(editor)
    assert all(entry.row.mask.runs[1::2].sum() > 70 for entry in entries(editor))
    cli("convert", editor.storage.path, "--to", "csv", "-o", tmp_path / "a.csv")
    box = ",".join(map(str, lower_box(LENGTH - 2)))
    expected = cli("track", scene, "--tracker", "bright", "--box", box, "--start", LENGTH - 2, "--rotated").out
    assert (tmp_path / "a.csv").read_text() == expected


def test_a_second_program_takes_the_work_over_and_the_first_can_no_longer_write(open_editor):
    with open_editor() as first:
        draw(first, None, 0, upper_box(0))
        with open_editor() as second:
            with pytest.raises(KeepsightError, match="another keepsight ui"):
                first.remove(1)
            assert boxes(second) == {0: upper_box(0)}


def test_a_full_disk_is_reported_and_keeps_what_was_saved(editor):
    draw(editor, None, 0, upper_box(0))
    with editor.storage.reading() as work:
        work.query("PRAGMA max_page_count = 1")
    with pytest.raises(KeepsightError, match="full"):
        editor.rename(1, "long" * 5000)
    assert [target["label"] for target in views.state(editor)["targets"]] == ["1"]


def test_work_follows_a_renamed_video_and_any_other_file_is_left_alone(open_editor, scene, tmp_path):
    def assert_refused(words, video=scene):
        before = path.read_bytes()
        with pytest.raises(InputError, match=words):
            open_editor(video)
        assert path.read_bytes() == before

    with open_editor() as editor:
        draw(editor, None, 0, upper_box(0))
        path = editor.storage.path
    (renamed := tmp_path / "renamed.mp4").write_bytes(scene.read_bytes())
    with open_editor(renamed) as editor:
        assert boxes(editor) == {0: upper_box(0)}
    assert_refused(
        r"another video, then called clip\.mp4", write_video(tmp_path / "b.mp4", square_frames(LENGTH, 96, 64))
    )
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    assert_refused("format version 3")
    path.write_bytes(path.read_bytes()[:200])
    assert_refused("damaged")
    path.write_text("precious")
    assert_refused("not a file of")


def test_masks_that_touch_share_no_pixel_on_the_page_or_in_an_export(open_editor, cli, tmp_path):
    outlining = Tracker(Bright(BrightConfig()), outliner=Outliner(BrightSegmenter()))
    with open_editor(trackers=lambda masks: outlining) as editor:
        editor.set_masks(True)
        for box in (upper_box(0), (4, 8, 6, 12)):  # the square, and its left half
            draw(editor, None, 0, box)
        whole, part = (entries(editor, target)[0].row.mask.runs[1::2].sum() for target in (1, 2))
        shown = [sum(result["mask"]["runs"][1::2]) for result in views.frame_results(editor, 0)["results"]]
    cli("convert", editor.storage.path, "--to", "coco", "-o", tmp_path / "coco.json")
    exported = [each["area"] for each in json.loads((tmp_path / "coco.json").read_text())["annotations"]]
    assert 0 < part < whole
    assert shown == exported == [whole - part, part]
