"""Each protocol's rules, on cases small enough to work by hand."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.datasets import Sequence
from keepsight.datasets.frames import ImageFrames
from keepsight.evaluation.protocols import PROTOCOLS
from keepsight.evaluation.protocols.base import total
from keepsight.evaluation.protocols.davis import boundary_f
from keepsight.evaluation.protocols.multistart import spread_runs
from tests.support.benchmarks import write, write_boxes, write_column

BOX, HALF, AWAY, ABSENT = (10, 10, 10, 10), (10, 10, 5, 10), (70, 70, 10, 10), (np.nan,) * 4


def sequence(boxes, name="a", **facts):
    return Sequence(name, Path(name), ImageFrames(Path(name)), np.array(boxes, float), stated_size=(100, 100), **facts)


def measures(name, folder, *sequences):
    protocol = PROTOCOLS[name]
    return protocol.measures(total(protocol.tallies([(each, folder) for each in sequences])))


def one_pass(name, folder, truth, result, **facts):
    write_boxes(folder / "a.txt", result)
    return measures(name, folder, sequence(truth, **facts))


def test_otb_replaces_the_first_row_and_needs_overlap_strictly_above_a_threshold(tmp_path):
    found = one_pass("otb", tmp_path, [BOX] * 3, [AWAY, HALF, (30, 10, 10, 10)])
    assert found == pytest.approx({"auc": (20 + 10 + 0) / 21 / 3, "precision": 1, "norm_precision": 1 / 3})


def test_a_frame_that_a_model_did_not_label_is_no_miss(tmp_path):
    truth, unknown = [ABSENT, BOX, ABSENT, BOX, ABSENT], np.array([True, False, True, False, False])
    found = one_pass("otb", tmp_path, truth, [BOX] * 5, unknown=unknown)
    assert found["auc"] == pytest.approx(20 / 21 * 2 / 3)


@pytest.mark.parametrize(("name", "auc"), [("otb", 10 / 21), ("uav123", 20 / 21)])
def test_an_absent_target_is_a_miss_for_otb_and_left_out_for_uav123(tmp_path, name, auc):
    assert one_pass(name, tmp_path, [BOX, ABSENT], [BOX, BOX])["auc"] == pytest.approx(auc)


def test_lasot_fills_bad_rows_cuts_extra_ones_and_has_two_kinds_of_invalid_truth(tmp_path):
    edge = (0, 10, 10, 10)
    hidden = np.array([False, False, False, True])
    found = one_pass("lasot", tmp_path, [BOX, BOX, edge, BOX], [BOX, ABSENT, AWAY, BOX, AWAY], hidden=hidden)
    assert found == pytest.approx({"auc": 2 / 4 * 20 / 21, "precision": 3 / 4, "norm_precision": 3 / 4})


def test_trackingnet_rounds_counts_ties_and_integrates(tmp_path):
    assert one_pass("trackingnet", tmp_path, [BOX] * 2, [AWAY, (10.4, 10, 10, 10)])["auc"] == pytest.approx(100)
    assert one_pass("trackingnet", tmp_path, [BOX] * 2, [BOX, AWAY])["auc"] == pytest.approx((100 + 2.5) / 2)


def test_got10k_pools_frames_skips_the_first_and_the_covered_and_slides_boxes_inside(tmp_path):
    write_boxes(tmp_path / "a" / "a_001.txt", [AWAY, (-5, 0, 10, 10), AWAY])
    write_boxes(tmp_path / "b" / "b_001.txt", [BOX, HALF])
    write_boxes(tmp_path / "b" / "b_002.txt", [BOX, AWAY])
    a = sequence([BOX, (0, 0, 10, 10), BOX], hidden=np.array([False, False, True]))
    found = measures("got10k", tmp_path, a, sequence([BOX, BOX], "b"))
    assert found == pytest.approx({"ao": (1 + 0.5 + 0) / 3, "sr50": 1 / 3, "sr75": 1 / 3})


def test_vot2018_burns_in_for_accuracy_and_pads_a_failed_piece_with_zeros(tmp_path):
    box, narrow = "10,10,9,9", "10,10,4,9"  # of 100 and 50 pixels
    rows = ["1.0", *[box] * 19, "2", *"0000", "1", *[box] * 9, *[narrow] * 85]
    write_column(tmp_path / "baseline" / "a" / "a_001.txt", rows)
    found = measures("vot2018", tmp_path, sequence([(10, 10, 9, 9)] * 120))
    # The second piece ends before length 100, so only the failed one counts.
    eao = np.mean([19 / length for length in range(99, 120)])
    assert found == pytest.approx({"eao": eao, "accuracy": (10 + 42.5) / 95, "robustness": 100 / 120, "lost": 1})


@pytest.mark.parametrize(("gap", "tracked"), [(9, 30), (10, 5)])
def test_vot2020_fails_after_ten_low_frames_and_dates_the_failure_to_the_first(tmp_path, gap, tracked):
    rows = ["1", *["10,10,10,10"] * 4, *["70,70,10,10"] * gap, *["10,10,10,10"] * (25 - gap)]
    write_column(tmp_path / "a" / "a_00000000.txt", rows)
    found = measures("vot2020", tmp_path, sequence([BOX] * 30, anchors=np.eye(30)[0]))
    hits, eao = (20, 0) if gap == 9 else (4, np.mean([4 / (length - 1) for length in range(115, 755)]))
    assert found == pytest.approx({"eao": eao, "accuracy": hits / tracked, "robustness": tracked / 30})


def test_long_term_scores_at_the_best_confidence_threshold(tmp_path):
    write_column(tmp_path / "a" / "a_001.txt", ["1", "10,10,10,10", "10,10,5,10", "10,10,10,10"])
    write(tmp_path / "a" / "a_001_confidence.value", "\n0.9\n0.8\n0.3\n\n")
    found = measures("vot-lt", tmp_path, sequence([BOX, BOX, BOX, ABSENT]))
    assert found == pytest.approx({"f": 0.6, "precision": 0.75, "recall": 0.5})


@pytest.mark.parametrize(("shift", "matched"), [(0, True), (2, True), (3, False)])
def test_boundaries_match_within_the_tolerance(shift, matched):
    columns = np.tile(np.arange(160), (120, 1))  # a diagonal of 200 px allows 2 px
    assert boundary_f(columns < 50 + shift, columns < 50) == matched


def test_boundaries_of_empty_masks():
    empty, square = np.zeros((20, 20), bool), np.pad(np.ones((4, 4), bool), 8)
    assert [boundary_f(empty, empty), boundary_f(empty, square), boundary_f(square, empty)] == [1, 0, 0]


def test_multistart_begins_at_the_nearest_visible_frames_and_heads_for_the_farther_end():
    runs = spread_runs(sequence([BOX] * 5 + [ABSENT] * 2 + [BOX] * 13 + [ABSENT]))
    assert [(run[0], run[-1]) for run in runs] == [(0, 20), (4, 20), (10, 20), (15, 0), (19, 0)]


@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_breakdown_earns_nothing(name):
    protocol = PROTOCOLS[name]
    found = protocol.measures(protocol.worst(sequence([BOX] * 120, anchors=np.eye(120)[0])))
    assert found[protocol.headline] == found[protocol.for_parts] == 0


boxes = st.tuples(st.integers(1, 40), st.integers(1, 40), st.integers(1, 40), st.integers(1, 40))


@given(st.lists(st.tuples(boxes, boxes), min_size=1, max_size=6), st.sampled_from(["otb", "lasot", "trackingnet"]))
def test_no_result_beats_the_truth(tmp_path_factory, pairs, name):
    truth, result = zip(*pairs, strict=True)
    folder = tmp_path_factory.getbasetemp()
    best, found = (one_pass(name, folder, truth, rows) for rows in (truth, result))
    assert all(0 < found[measure] <= best[measure] for measure in best)
