import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from keepsight.evaluation.specs import TrackerSpec
from keepsight.evaluation.store import Store
from keepsight.methods.registry import DEFAULT_TRACKER
from tests.support import benchmarks as make
from tests.support.benchmarks import parsed, refusal, square_boxes, write, write_boxes
from tests.support.bright import Bright, bright_tracker  # noqa: F401
from tests.support.videos import square_frames, write_video

PERFECT = 20 / 21


@pytest.fixture
def evaluate(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *more: cli("eval", "data", "--json", "--tracker", "bright", *more)


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def starts(monkeypatch):
    """The boxes from which the tracker has started."""
    seen, start = [], Bright.start
    monkeypatch.setattr(Bright, "start", lambda self, frame, box: seen.append(box) or start(self, frame, box))
    return seen


@pytest.mark.parametrize(
    ("maker", "protocol", "expected", "file"),
    [
        (make.make_otb, "otb", {"auc": PERFECT, "precision": 1}, "a.txt"),
        (make.make_own, "otb", {"auc": PERFECT}, "a.txt"),
        (make.make_lasot, "lasot", {"auc": PERFECT, "norm_precision": 1}, "a-1.txt"),
        (make.make_uav123, "uav123", {"auc": PERFECT}, "a.txt"),
        (make.make_got10k, "got10k", {"ao": 1}, "GOT-10k_Val_000001/GOT-10k_Val_000001_time.txt"),
        (make.make_trackingnet, "trackingnet", {"auc": 100}, "a_0.txt"),
        (make.make_vot, "vot2018", {"accuracy": 1, "lost": 0, "eao": None}, "baseline/a/a_001.txt"),
        (make.make_vot2020, "vot2020", {"accuracy": 11 / 12, "robustness": 1}, "baseline/a/a_00000011.txt"),
        (make.make_vot_long_term, "vot-lt", {"precision": 1, "recall": 0.9}, "longterm/a/a_001_confidence.value"),
    ],
)
def test_each_benchmark_runs_under_its_own_protocol(cli, evaluate, data, maker, protocol, expected, file):
    maker(data, count=12)
    found = parsed(evaluate())
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    folder = Path(found["results"]["data"])
    assert (folder / file).is_file()
    assert found["protocol"] == json.loads((folder / "run.json").read_text())["protocol"] == protocol
    assert parsed(cli("score", folder, "--truth", data, "--json", "--label", "bright")) == found


def test_davis_and_vot_take_masks(evaluate, data):
    make.make_davis(data / "davis")
    make.make_vot2020(data / "vot")
    masks = parsed(evaluate("--protocol", "davis"))
    assert list(masks["datasets"]) == ["davis"]
    assert masks["j"] > 0.5
    found = parsed(evaluate("--masks"))
    assert (Path(found["results"]["vot"]) / "baseline/a/a_00000000.txt").read_text().startswith("1\nm")
    assert found["accuracy"] > 0.4


def test_different_layouts_are_scored_in_one_pass_with_equal_weight(cli, evaluate, data):
    make.make_otb(make.make_otb(data / "otb", "a"), "b")
    make.make_vot_long_term(data / "vot", count=4)
    make.make_davis(data / "davis")
    outcome = evaluate()
    found = parsed(outcome)
    assert found["auc"] == pytest.approx(PERFECT * 2.5 / 3)
    assert list(found["sequences"]) == ["otb/a", "otb/b", "vot/a"]
    assert "davis: left out" in outcome.err
    rescored = cli("score", Path(found["results"]["otb"]).parent, "--truth", data)
    assert ["vot", "(1)", f"{PERFECT / 2:.4f}"] in [line.split() for line in rescored.out.splitlines()]


def test_truth_without_a_folder_of_frames_is_named_and_left_out(evaluate, data):
    write_boxes(make.make_uav123(data) / "anno" / "UAV123" / "bike1.txt", square_boxes(6))
    outcome = evaluate()
    assert list(parsed(outcome)["sequences"]) == ["a"]
    assert "1 left out for lack of frames or truth: bike1" in outcome.err
    assert "no such folder of frames" in refusal(evaluate("--sequence", "bike1"))


def test_vot2018_restarts_five_frames_after_a_failure(evaluate, data):
    truth = square_boxes(12)
    truth[3] = 40, 30, 10, 10
    make.make_vot(data, count=12, truth=truth)
    rows = (Path(parsed(evaluate())["results"]["data"]) / "baseline/a/a_001.txt").read_text().split()
    assert "".join(row if len(row) == 1 else "." for row in rows) == "1..200001..."


def test_multistart_runs_a_video_both_ways(evaluate, data, starts):
    write_boxes(data / "groundtruth.txt", square_boxes(9))
    write_video(data / "clip.mp4", square_frames(9))
    assert parsed(evaluate("--protocol", "multistart"))["auc"] == pytest.approx(PERFECT)
    assert [box.x for box in starts] == [8, 12, 16, 20, 24]


def test_a_run_starts_where_the_target_first_shows(evaluate, data):
    make.make_own(data, boxes=[(0, 0, 0, 0), *square_boxes(6)[1:]])
    assert parsed(evaluate())["auc"] == pytest.approx(PERFECT * 5 / 6)


def test_options_belong_to_the_tracker_before_them(cli, evaluate, data):
    make.make_otb(make.make_otb(data, "a"), "b")
    found = parsed(evaluate("--tracker", "bright", "--set", "level=255"))
    aucs = {label: entry["auc"] for label, entry in found["trackers"].items()}
    assert aucs["bright"] == pytest.approx(PERFECT)
    assert found["differences"][0]["value"] == pytest.approx(aucs["bright level=255"] - PERFECT)
    assert found["differences"][0]["high"] < 0
    shared = parsed(cli("eval", "data", "--json", "--set", "level=255", "--tracker", "bright", "--label", "blind"))
    assert shared["trackers"]["blind"]["auc"] == aucs["bright level=255"]
    assert "both called bright" in refusal(evaluate("--tracker", "bright"))
    assert "given twice" in refusal(evaluate("--weights", "a", "--weights", "b"))


def test_an_interrupted_run_resumes(evaluate, data, starts, monkeypatch):
    make.make_otb(make.make_otb(data, "a"), "b")
    save = Store.save

    def save_then_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Store, "save", save_then_stop)
        assert evaluate().status == 130
    assert parsed(evaluate())["auc"] == pytest.approx(PERFECT)
    assert len(starts) == 2


def test_changed_settings_truth_or_frames_never_reuse_results(evaluate, data, starts):
    make.make_otb(data)
    folder = Path(parsed(evaluate())["results"]["data"])
    changes = [
        lambda: write_boxes(data / "a" / "groundtruth_rect.txt", square_boxes(6) + 0.5),
        lambda: make.write_images(data / "a" / "img", square_frames(1) // 2),
        (folder / "a.txt").unlink,
    ]
    for count, change in enumerate(changes, 2):
        change()
        parsed(evaluate())
        assert len(starts) == count
    assert Path(parsed(evaluate("--set", "level=100"))["results"]["data"]) != folder
    assert "reusing 1 finished run" in evaluate().err


def test_weights_count_by_content(tmp_path):
    first = TrackerSpec(DEFAULT_TRACKER, "", write(tmp_path / "a.pt", "one"))
    assert first.identity["weights_sha256"] == hashlib.sha256(b"one").hexdigest()
    assert replace(first, weights=write(tmp_path / "b.pt", "one")).identity == first.identity
    write(tmp_path / "a.pt", "two")
    assert replace(first).identity != first.identity


def test_datasets_of_one_name_keep_their_own_results(cli, evaluate, data, tmp_path):
    make.make_otb(data)
    first = parsed(evaluate())
    shutil.copytree(data, tmp_path / "other" / "data")
    assert parsed(cli("eval", "other/data", "--tracker", "bright", "--json"))["results"] != first["results"]
    assert "reusing 1" in evaluate().err


def test_a_failing_sequence_is_reported_scores_zero_and_is_tried_again(cli, evaluate, data):
    make.make_otb(make.make_otb(data, "a"), "b")
    folder = parsed(evaluate())["results"]["data"]
    earlier = Path(folder, "b.txt").read_bytes()
    write(data / "b" / "img" / "0004.png", "damaged")
    outcome = evaluate()
    found = parsed(outcome, status=1)
    assert found["auc"] == pytest.approx(PERFECT / 2)
    assert "0004.png" in found["failures"]["b"]
    assert "bright failed on b" in outcome.err
    assert Path(folder, "b.txt").read_bytes() == earlier
    assert "sequence b are from before a run that failed" in refusal(cli("score", folder, "--truth", data))
    make.make_otb(data, "b")
    assert parsed(evaluate())["auc"] == pytest.approx(PERFECT)
    assert cli("score", folder, "--truth", data).status == 0


def test_earlier_results_stay_until_a_new_run_replaces_them(evaluate, data, monkeypatch):
    def stored():
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*.txt")}

    def interrupt(*_):
        raise KeyboardInterrupt

    make.make_own(data, boxes=square_boxes(6))
    folder = Path(parsed(evaluate("--protocol", "multistart"))["results"]["data"])
    earlier = stored()
    make.make_own(data, boxes=[(0, 0, 0, 0), *square_boxes(6)[1:]])  # no run starts in frame 0 now
    with monkeypatch.context() as patch:
        patch.setattr("keepsight.evaluation.follower.Follower.follow", interrupt)
        assert evaluate("--protocol", "multistart").status == 130
    assert stored() == earlier
    parsed(evaluate("--protocol", "multistart"))
    assert [name[-12:] for name in earlier.keys() - stored().keys()] == ["00000000.txt"]


def test_a_mismatch_is_refused_before_anything_runs(evaluate, data, starts, tmp_path):
    make.make_otb(make.make_otb(data, "a"), "b")
    write_boxes(data / "b" / "groundtruth_rect.txt", square_boxes(6)[2:])
    assert "describes 4 frames" in refusal(evaluate())
    assert starts == []
    ranges = write(tmp_path / "ranges.csv", "sequence,first,last\nb,3,6\n")
    assert parsed(evaluate("--ranges", ranges))["auc"] == pytest.approx(PERFECT)


def test_workers_give_the_results_of_one_process(cli, data, tmp_path):
    make.make_otb(make.make_otb(data, "a", 8), "b", 5)
    command = "eval", data, "--tracker", "opencv-csrt", "--json", "--results"
    alone, pooled = parsed(cli(*command, tmp_path / "1")), parsed(cli(*command, tmp_path / "2", "--workers", 2))
    assert pooled["sequences"] == alone["sequences"]
    assert alone["sequences"]["a"] != alone["sequences"]["b"]
