from pathlib import Path
from types import SimpleNamespace

import pytest

from keepsight.errors import InputError
from keepsight.extras import EXTRAS
from keepsight.media.synthetic import SyntheticClip
from keepsight.timing import stages
from keepsight.timing.lineup import line_up
from keepsight.timing.race import Contestant, Timing
from keepsight.timing.stages import Stages, timed_frames
from keepsight.timing.table import format_table


def test_each_stage_gets_its_own_time(monkeypatch):
    spent = []
    monkeypatch.setattr(stages, "perf_counter", lambda: sum(spent))

    class Network:
        description = "scripted"

        def __call__(self, _graph):
            spent.append(100)

    def update(_image):
        for before in (10, 1000):
            spent.append(before)
            tracker.method.network("search")
        spent.append(2000)

    tracker = SimpleNamespace(method=SimpleNamespace(network=Network()), update=update)
    images = (spent.append(1) or "image" for _ in range(2))
    assert list(timed_frames(tracker, images)) == [Stages(1, 10, 200, 3000, 3210, 3211)] * 2


def test_the_table_compares_each_tracker_with_its_own_baseline():
    def timing(name, description, *milliseconds, **options):
        frames = [Stages(0.001, 0, 0, 0, each / 1000, each / 1000 + 0.001) for each in milliseconds]
        return Timing(Contestant(name, **options), description, frames, 5_000_000)

    table = format_table(
        [
            timing("one", "openvino cpu int8", 10, 10, 20),
            timing("one", "torch cpu float32", 50, runtime="torch"),
            timing("two", "onnxruntime cpu float32", 40, runtime="onnxruntime"),
            timing("opencv-csrt", "", 20),
        ]
    )
    _, one, _, two, _ = (" ".join(line.split()) for line in table.splitlines())
    assert one == "one openvino cpu int8 (default) 1.0/1.0 - - - 10.0/19.0 11.0/20.0 5 5.00 2.00"
    assert two.endswith(" 5 - 0.50")


def test_the_line_up_has_the_default_the_possible_variants_and_the_baselines():
    contestants = line_up(["atom"], [Path(__file__)], "cpu", ["openvino", "onnxruntime"], ["bfloat16", "int8"])
    assert [(each.name, each.runtime, each.precision) for each in contestants] == [
        ("atom", None, None),
        ("atom", "openvino", "bfloat16"),
        ("atom", "openvino", "int8"),
        ("atom", "onnxruntime", "int8"),
        ("atom", "torch", "float32"),
        ("opencv-csrt", None, None),
    ]
    with pytest.raises(InputError, match="int8 goes with none"):
        line_up([], [], "cpu", ["torch"], ["float32", "int8"])


def test_the_base_install_times_the_default_beside_csrt(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(EXTRAS, "torch", ("not_installed",))
    clip = SyntheticClip(9, 160, 120)
    clip.write(tmp_path / "clip.mp4")
    box = ",".join(map(str, clip.box(0)))
    outcome = cli("bench", tmp_path / "clip.mp4", "--box", box, "--runtime", "openvino")
    title, _, _, ours, csrt, gap, *_ = outcome.out.splitlines()
    assert "; 3 frames of " in title
    assert (ours.split()[:2], csrt.split()[0], gap) == (["keepsight-s", "openvino"], "opencv-csrt", "")
    assert (ours.count("/"), csrt.count("/")) == (6, 3)

    refusal = cli("bench", tmp_path / "clip.mp4", "--box", "900,900,9,9", "--tracker", "opencv-kcf")
    assert (refusal.status, refusal.err.count("\n")) == (2, 1)
