"""`convert` for video editors. Blender runs its script; After Effects' text is held to its documented layout."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from keepsight.formats.spreadsheet import to_cell
from tests.support.videos import square_frames, write_video

LABEL = "é'\"); import os # \\"
REPORT = """
import bpy, json
scene, found = bpy.context.scene, []
empty, track = bpy.data.objects[{label!a}], bpy.data.movieclips[0].tracking.tracks[{label!a}]
for frame in range(1, 7):
    scene.frame_set(frame)
    marker = track.markers.find_frame(frame, exact=False)
    sides = [high - low for low, high in zip(*marker.pattern_bound_box)]
    found.append([empty.hide_render, marker.mute, *empty.location.xy, *empty.scale.xy, *marker.co, *sides])
json.dump(found, open("found.json", "w"))
"""


@pytest.fixture
def convert(cli, tmp_path, monkeypatch):
    """Converts the square's track, which starts in frame 1 and is lost in frame 3."""
    monkeypatch.chdir(tmp_path)

    def invoke(kind, output, times_ms=range(0, 240, 40), labels=(LABEL,)):
        write_video("clip.mp4", square_frames(), times_ms=list(times_ms))
        cells = ['"{}"'.format(to_cell(label).replace('"', '""')) for label in labels]
        rows = [
            f"{n},{times_ms[n] / 1000},{cell},{8 + 2 * n},10,12,{12 if n < 5 else 27},1,{int(n != 3)}\n"
            for n in range(1, 6)
            for cell in cells
        ]
        Path("track.csv").write_text("frame,time,target,x,y,w,h,score,visible\n" + "".join(rows), encoding="utf-8")
        assert cli("convert", "track.csv", "--to", kind, "--source", "clip.mp4", "-o", output).status == 0

    return invoke


@pytest.mark.skipif(not shutil.which("blender"), reason="needs Blender")
def test_blender_runs_the_script(convert):
    convert("blender", "track.py")
    command = ["blender", "--background", "--factory-startup", "--python-exit-code", "1"]
    command += ["--python", Path("track.py").absolute()]
    subprocess.run([*command, "--python-expr", REPORT.format(label=LABEL)], check=True, timeout=120)
    found = np.array(json.loads(Path("found.json").read_text()))
    assert found[:, 0].tolist() == found[:, 1].tolist() == [1, 0, 0, 1, 0, 0]
    # Our frame 2 is Blender's 3. There the centre is (18, 16) in a picture of 64 by 48, and Blender's y points up.
    assert found[2, 2:6] == pytest.approx([-14 / 48, 8 / 48, 12 / 48, 12 / 48])
    assert found[2, 6:] == pytest.approx([18 / 64, 32 / 48, 12 / 64, 12 / 48])
    assert found[5, 4:6] == pytest.approx([12 / 48, 27 / 48])


def test_a_label_stays_text_in_the_script(convert):
    convert("blender", "track.py")
    data = Path("track.py").read_text("ascii").partition("import bpy")[2].partition("\ndef ")[0]
    exec(data, names := {})
    assert [label for label, *_ in names["TARGETS"]] == [LABEL]
    assert "os" not in names


def test_keyframe_data_for_after_effects(convert):
    convert("after-effects", "track.txt")
    assert Path("track.txt").read_bytes().decode().split("\r\n") == [
        *("Adobe After Effects 8.0 Keyframe Data", "", "\tUnits Per Second\t25", "\tSource Width\t64"),
        *("\tSource Height\t48", "\tSource Pixel Aspect Ratio\t1", "\tComp Pixel Aspect Ratio\t1", ""),
        *("Transform\tPosition", "\tFrame\tX pixels\tY pixels\tZ pixels\t"),
        *("\t1\t16\t16\t0\t", "\t2\t18\t16\t0\t", "\t4\t22\t16\t0\t", "\t5\t24\t23.5\t0\t", ""),
        *("Transform\tScale", "\tFrame\tX percent\tY percent\tZ percent\t"),
        *("\t1\t100\t100\t100\t", "\t2\t100\t100\t100\t", "\t4\t100\t100\t100\t", "\t5\t150\t150\t100\t", ""),
        *("Transform\tOpacity", "\tFrame\tpercent\t"),
        *("\t0\t0\t", "\t1\t100\t", "\t2\t100\t", "\t3\t0\t", "\t4\t100\t", "\t5\t100\t", "\t6\t0\t", ""),
        *("", "End of Keyframe Data", ""),
    ]


def test_a_csv_of_even_rate_needs_no_source(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, times_ms, status in ("even", None, 0), ("uneven", [0, 40, 80, 200, 240, 280], 2):
        write_video(f"{name}.mp4", square_frames(), times_ms=times_ms)
        cli("track", f"{name}.mp4", "--box", "8,10,12,12", "--tracker", "opencv-kcf", "-o", f"{name}.csv")
        assert cli("convert", f"{name}.csv", "--to", "after-effects", "-o", f"{name}.txt").status == status
    cli("convert", "even.csv", "--to", "after-effects", "-o", "sourced.txt", "--source", "even.mp4")
    assert Path("even.txt").read_text() == Path("sourced.txt").read_text()


def test_at_an_uneven_rate_the_keyframes_follow_the_times(convert):
    convert("after-effects", "out", times_ms=[0, 40, 80, 200, 240, 280], labels=["a", "b"])
    assert sorted(path.name for path in Path("out").iterdir()) == ["keyframe_data.1.txt", "keyframe_data.2.txt"]
    text = Path("out/keyframe_data.2.txt").read_text()
    rate = float(text.split("\n")[2].split("\t")[2])
    rows = np.loadtxt(text.split("\n\n")[2].split("\n")[2:])
    shown = np.searchsorted([0, 40, 80, 200, 240, 280], 1000 * rows[:, 0] / rate + 1) - 1
    assert rows[:, 1].tolist() == (14 + 2 * shown).tolist()
    assert shown.tolist().count(2) > 1
