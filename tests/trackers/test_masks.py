"""How `Tracker` starts from each kind of region, and adds masks to any method."""

from dataclasses import replace

import numpy as np
import pytest

from keepsight import Box, InputError, Tracker
from keepsight.geometry.masks import mask_box, mask_iou, polygon_mask
from keepsight.geometry.polygons import box_corners, polygon_iou, rotated_box
from keepsight.segmentation.outliner import Outliner
from tests.support.bright import Bright, BrightConfig
from tests.support.segmenters import BrightSegmenter, drawn

BARS = [rotated_box((70 + 3 * n, 60), (60, 30), 25 + 5 * n) for n in range(3)]
FRAMES = [drawn(bar) for bar in BARS]
MASK = FRAMES[0][..., 0] > 0


def plain():
    return Tracker(Bright(BrightConfig()))


def masked():
    return Tracker(Bright(BrightConfig()), outliner=Outliner(BrightSegmenter()))


def follow(tracker, frames=FRAMES):
    return [tracker.init(frames[0], Box.around(BARS[0])), *map(tracker.update, frames[1:])]


def test_every_frame_gets_a_mask_and_a_rotated_box_and_nothing_else_changes():
    results = follow(masked())
    for result, frame, bar in zip(results, FRAMES, BARS, strict=True):
        assert result.mask.dtype == bool
        assert mask_iou(result.mask, frame[..., 0] > 0) > 0.97
        assert polygon_iou(result.polygon, bar) > polygon_iou(box_corners(result.box), bar) + 0.1
    assert [replace(result, mask=None, polygon=None) for result in results] == follow(plain())


def test_an_invisible_target_has_an_empty_mask_and_is_not_segmented():
    tracker = masked()
    _, lost = follow(tracker, [FRAMES[0], np.zeros_like(FRAMES[0])])
    assert not lost.visible
    assert np.array_equal(lost.mask, np.zeros_like(MASK))
    assert np.array_equal(lost.polygon, box_corners(lost.box))
    assert tracker.outliner.segmenter.calls == 1


@pytest.mark.parametrize("asked", [True, False])
def test_a_method_that_outlines_is_segmented_once_a_frame(asked):
    class Outlining(Bright):
        outliner = Outliner(BrightSegmenter())

        def step(self, state, frame):
            result = super().step(state, frame)
            mask, polygon, _ = self.outliner.outline(frame, result.box)
            return replace(result, mask=mask, polygon=polygon)

    other = Outliner(BrightSegmenter())
    results = follow(Tracker(Outlining(BrightConfig()), outliner=other if asked else None))
    assert all(result.mask.any() for result in results)
    assert (Outlining.outliner.segmenter.calls, other.segmenter.calls) == (len(FRAMES), 0)


def test_a_spawned_tracker_gives_masks_too():
    assert all(result.mask.any() for result in follow(masked().spawn()))


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, np.ravel, lambda corners: corners[:, None]])
def test_a_rotated_box_starts_a_track_and_bounds_the_first_mask(form):
    corners = rotated_box((70, 60), (40, 20), 25)
    assert plain().init(FRAMES[0], form(corners)).box == Box.around(corners)
    first = masked().init(FRAMES[0], form(corners))
    assert np.array_equal(first.polygon, corners)
    assert not np.shares_memory(first.polygon, corners)
    assert np.array_equal(first.mask, polygon_mask(corners, MASK.shape))


@pytest.mark.parametrize("points", [[(20, 20), (90, 30), (50, 80)], [(20, 20), (90, 20), (60, 50), (90, 80), (20, 80)]])
def test_any_other_polygon_is_the_first_mask(points):
    first = masked().init(FRAMES[0], points)
    assert first.box == (20, 20, 70, 60)
    assert np.array_equal(first.mask, polygon_mask(points, MASK.shape))
    assert first.polygon.shape == (4, 2)


@pytest.mark.parametrize("mask", [MASK, MASK * np.uint8(255), MASK * 3, MASK * 1.0, MASK[..., None], MASK.T.copy().T])
def test_a_mask_starts_a_track_and_is_the_first_mask(mask):
    assert plain().init(FRAMES[0], mask).box == mask_box(MASK)
    first = masked().init(np.zeros_like(FRAMES[0]), mask)
    assert np.array_equal(first.mask, MASK)
    assert not np.shares_memory(first.mask, mask)
    assert polygon_iou(first.polygon, BARS[0]) > 0.7


@pytest.mark.parametrize(
    ("region", "message"),
    [
        (np.zeros_like(MASK), "the mask is empty"),
        (MASK * np.arange(160), "several values besides 0"),
        (np.where(MASK, 1, np.nan), "several values besides 0"),
        (MASK.T, r"frame's shape \(120, 160\); got bool of shape \(160, 120\)"),
        (FRAMES[0], r"got uint8 of shape \(120, 160, 3\)"),
        ([(10, 10), (50, 50)], r"of shape \(2, 2\)"),
        ([10, 10, 50, 50, 0.9, 2], r"got \[10, 10, 50, 50, 0.9, 2\]"),
        ("10,10,50,50", "four numbers"),
        (None, "got None"),
        ([(1, 2), (3,)], "four numbers"),
        ([(10, 10), (20, 20), (40, 40)], "on one line"),
        (BARS[0] + 500, "the polygon's box .* wholly outside"),
        (BARS[0] * [1, np.inf], "not made of finite numbers"),
        (np.ones((30_000, 2)), "the limit is 20000"),
    ],
)
def test_a_region_that_cannot_be_used_is_refused_with_the_cause(region, message):
    with pytest.raises(InputError, match=message):
        plain().init(FRAMES[0], region)
