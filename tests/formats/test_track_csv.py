import csv
import errno
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight import Box, InputError
from keepsight.formats.spreadsheet import from_cell, to_cell
from keepsight.formats.track_csv import TrackRow, TrackWriter, read_track

HEADER = "frame,time,target,x,y,w,h,score,visible\n"
NEW_HEADER = "frame,time,target,x,y,w,h,score,visible,state,frame_width,frame_height\n"


def row(label="1", frame=3, polygon=None):
    return TrackRow(frame, 0.12, label, Box(1.5, -2, 30, 40.25), 0.5, True, polygon)


def written(path, rows, **options):
    with path.open("wb") as file:
        TrackWriter(file, **options).write(rows)
    return path


@given(st.text("=+-@'\" \t;,a1"))
def test_any_label_stays_text_and_comes_back(label):
    cell = to_cell(label)
    assert from_cell(cell) == label
    assert not any(part.lstrip(' "').startswith(tuple("=+-@")) for part in re.split("[;\t]", cell))


@pytest.mark.parametrize("label", ["=1+1", "-2", "@home", "'=x", '<b>"é", 猫', "it's", "a-b"])
def test_labels_survive_the_file(tmp_path, label):
    path = written(tmp_path / "a.csv", [row(label)])
    (cells,) = csv.DictReader(io.StringIO(path.read_text(encoding="utf-8")))
    assert cells["target"] == (f"'{label}" if label[0] in "=-@'" else label)
    assert list(read_track(path)) == [row(label)]


def test_corners_fall_back_to_the_upright_box(tmp_path):
    diamond = np.array([(5, 0), (10, 5), (5, 10), (0, 5)], float)
    first, second = read_track(written(tmp_path / "a.csv", [row(polygon=diamond), row()], rotated=True))
    assert first.polygon.tolist() == diamond.tolist()
    assert Box.around(second.polygon) == row().box


def test_states_and_the_frames_size_come_back(tmp_path):
    changes = [{}, {"visible": False}, {"visible": False, "absent": True}, {"bridged": True}]
    rows = [replace(row(), frame_size=(64, 48), **change) for change in changes]
    assert list(read_track(written(tmp_path / "a.csv", rows, rotated=True)))[3].frame_size == (64, 48)
    assert list(read_track(written(tmp_path / "a.csv", rows))) == rows
    assert [each.state for each in rows] == ["seen", "lost", "absent", "bridged"]


@pytest.mark.parametrize(
    ("cells", "state", "visible"),
    [("0,seen", "lost", False), ("1,lost", "seen", True), ("1, Absent ", "absent", False), ("0,", "lost", False)],
)
def test_a_row_that_a_user_has_corrected(tmp_path, cells, state, visible):
    (tmp_path / "a.csv").write_text(f"{NEW_HEADER}3,0,1,1,2,3,4,1,{cells},64.0,48\n")
    (read,) = read_track(tmp_path / "a.csv")
    assert (read.state, read.visible, read.frame_size) == (state, visible, (64, 48))


def test_a_full_disk_leaves_whole_rows_only():
    class SmallDisk(io.BytesIO):
        def write(self, data):
            if self.tell() >= 160:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[: 160 - self.tell()])

    writer = TrackWriter(disk := SmallDisk())
    writer.write([row()])
    with pytest.raises(OSError, match="No space"):
        writer.write([row()])
    assert disk.getvalue().decode() == NEW_HEADER + "3,0.120000,1,1.500,-2.000,30.000,40.250,0.5000,1,seen,,\n"


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t"])
def test_a_track_saved_again_by_a_spreadsheet(tmp_path, separator):
    text = f"\ufeff{HEADER}3,0.12,1,1.5,-2,30,40.25,0.5,TRUE\r\n,,,,,,,,\r\n"
    (tmp_path / "a.csv").write_bytes(text.replace(",", separator).encode())
    assert list(read_track(tmp_path / "a.csv")) == [row()]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4\n", "line 1: .*header"),
        (HEADER + "3,0,1,1,2\n", "line 2: .*5 values"),
        (HEADER + "3,0,1,x,2,3,4,1,1\n", "line 2: x is 'x'"),
        (NEW_HEADER + "3,0,1,1,2,3,4,1,1,gone,64,48\n", "line 2: state is 'gone'"),
        (NEW_HEADER + "3,0,1,1,2,3,4,1,1,seen,64,\n", "line 2: frame_height is ''"),
        (NEW_HEADER + "3,0,1,1,2,3,4,1,1,seen,0,48\n", "line 2: frame_width is '0'"),
    ],
)
def test_a_bad_track_is_refused_by_line(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        list(read_track(tmp_path / "a.csv"))
