"""Nothing that the page asks for grows faster than the track. SQLite's steps are counted, so no clock is read."""

import io

import pytest

from keepsight.formats.exports import FORMATS
from keepsight.formats.track_csv import TrackRow
from keepsight.formats.work_file import VideoFacts, temporary_work
from keepsight.geometry.boxes import Box
from keepsight.tracks.exporting import Export
from keepsight.tracks.saved import SavedTrack
from keepsight.tracks.work import Goal, WorkFile
from keepsight.ui import views
from keepsight.ui.checking import due_checks
from keepsight.ui.doubts import find_changes, next_doubt
from keepsight.ui.exports import Order
from keepsight.ui.planning import Plan

TASKS = {
    "timeline": lambda work: views.timeline(work, range(work.video.length), 50),
    "doubt": lambda work: next_doubt(work, 0, 1, backwards=False),
    "sheet": lambda work: views.sheet(work, 1, range(work.video.length)),
    "plan": lambda work: (Plan(work, 1).unfinished(), Plan(work, 1).passes(), Plan(work, 1).forwards(0)),
    "check": due_checks,
    "changes": lambda work: (work.query("UPDATE all_boxes SET doubt = NULL"), find_changes(work)),
    "preview": lambda work: [views.export_preview(work, Order(name)) for name in ("blurred", "yolo")],
    "exports": lambda work: [Export(SavedTrack(work), name).write(io.BytesIO(), as_zip=True) for name in FORMATS],
}


def make_work(length):
    """Two targets with a keyframe, a goal, a loss and an absence in every ten frames."""
    work = WorkFile(temporary_work(VideoFacts("clip.mp4", 64, 48, length, 25, "")))
    work.want_masks(True)
    for target in map(work.add_target, "ab"):
        for frame in range(length):
            work.put(target, frame // 10 * 10, TrackRow(frame, frame / 25, "", Box(1, 2, 3, 4), 0.7, frame % 10 != 3))
            if frame % 10 == 6:
                work.mark(target, range(frame, frame + 2), absent=True)
        work.set_goals(target, [Goal(frame, frame + 9) for frame in range(0, length, 10)])
    return work


@pytest.fixture(scope="module")
def works():
    with make_work(100) as short, make_work(1000) as long:
        yield short, long


def steps(work, task):
    counted = []
    work.connection.set_progress_handler(lambda: counted.append(1), 10)
    task(work)
    return len(counted)


@pytest.mark.parametrize("name", TASKS)
def test_ten_times_the_frames_take_ten_times_the_steps(works, name):
    short, long = (steps(work, TASKS[name]) for work in works)
    assert long < 11 * short
