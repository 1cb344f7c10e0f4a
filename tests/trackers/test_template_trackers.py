"""The template trackers' own logic, on scripted networks."""

import numpy as np
import pytest

from keepsight.geometry.boxes import Box
from keepsight.methods.decoding import decode_centre, decode_corners
from keepsight.methods.odtrack.config import OdtrackConfig
from keepsight.methods.odtrack.method import Odtrack
from keepsight.methods.stark.config import StarkConfig
from keepsight.methods.stark.method import Stark
from keepsight.methods.transt.config import TranstConfig
from keepsight.methods.transt.method import Transt
from keepsight.tracker import Tracker

FRAME = np.full((100, 200, 3), (10, 20, 30), np.uint8)
BOX = (80, 40, 20, 20)


class Scripted:
    """A network whose search always gives the same outputs."""

    def __init__(self, *outputs):
        self._outputs, self.calls = tuple(np.asarray(output, np.float32)[None] for output in outputs), []

    def __call__(self, graph, *inputs):
        self.calls.append((graph, *inputs))
        return self._outputs if graph == "search" else ()


def results(method, count, box=BOX):
    tracker = Tracker(method)
    tracker.init(FRAME, box)
    return [tracker.update(FRAME) for _ in range(count)]


def corner_logits(top_left, bottom_right):
    logits = np.full((2, 20, 20), -100.0)
    logits[0][top_left] = logits[1][bottom_right] = 0
    return logits


def test_the_window_chooses_the_cell_but_leaves_its_score():
    logits, offsets = np.array([[3.0, 0], [0, 0]]), np.full((2, 2, 2), 0.25)
    box, score, _ = decode_centre(logits, np.zeros((2, 2, 2)), offsets, np.array([[0.1, 1], [0.1, 0.1]]))
    assert (*box, score) == pytest.approx((*Box.from_centre(0.625, 0.125, 0.5, 0.5), 0.5))


def test_without_a_score_head_the_score_is_how_sure_the_corners_are():
    sure = corner_logits((4, 2), (12, 10))
    assert (*decode_corners(sure).box, decode_corners(sure).score) == pytest.approx((0.1, 0.2, 0.4, 0.4, 1))
    torn = sure.copy()
    torn[0, 14, 16] = 0
    assert decode_corners(torn).score < 1e-6
    assert decode_corners(np.zeros((2, 20, 20))).score < 0.05


@pytest.mark.parametrize(("logit", "visible", "encodings"), [(2.0, True, 3), (-2.0, False, 1)])
def test_starks_score_sets_visibility_and_gates_the_template_but_not_the_box(logit, visible, encodings):
    network = Scripted(corner_logits((8, 9), (12, 13)), [logit])
    first, *_ = results(Stark(StarkConfig(update_interval=2), network), 4)
    assert first.box == pytest.approx((85, 40, 20, 20))
    assert first.visible is visible
    assert [call[0] for call in network.calls].count("template") == encodings


@pytest.mark.parametrize(("carry", "expected"), [(True, [0, 7, 0, 7]), (False, [0, 0, 0, 0])])
def test_odtrack_carries_its_token_until_init(carry, expected):
    network = Scripted(np.zeros((2, 2)), np.zeros((2, 2, 2)), np.zeros((2, 2, 2)), [7])
    tracker = Tracker(Odtrack(OdtrackConfig(width=1, carry_token=carry), network))
    for _ in range(2):
        tracker.init(FRAME, BOX)
        tracker.update(FRAME)
        tracker.update(FRAME)
    assert [call[2].item() for call in network.calls if call[0] == "search"] == expected


def test_transt_clamps_centre_and_size_and_pads_with_the_first_frames_mean():
    network = Scripted(np.zeros((1024, 2)), np.tile([9, -9, -9, 9], (1024, 1)))
    (result,) = results(Transt(TranstConfig(), network), 1, box=(150, 0, 50, 50))
    assert result.box == pytest.approx(Box.from_centre(200, 0, 10, 100))
    assert (network.calls[-1][1] == (10, 20, 30)).all()
