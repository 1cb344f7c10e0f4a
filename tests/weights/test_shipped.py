"""The weights inside the package."""

import pytest

import keepsight
from keepsight.geometry.boxes import iou
from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.registry import DEFAULT_TRACKER, TRACKERS
from keepsight.weights.exports import SHIPPED

COMPACT = [name for name, entry in TRACKERS.items() if entry.shipped and name != DEFAULT_TRACKER]
MEGABYTES = {DEFAULT_TRACKER: 45, "segmenter": 6, "atom-s": 4, "dwop-efo-s": 4}


@pytest.mark.parametrize("name", [DEFAULT_TRACKER, "segmenter", *COMPACT])
def test_weights_are_small_and_have_a_card(name):
    assert sum(file.stat().st_size for file in (SHIPPED / name).iterdir()) <= 1e6 * MEGABYTES.get(name, 8)
    assert f"keepsight train {name} " in (SHIPPED / name / "CARD.md").read_text()


@pytest.mark.parametrize("name", COMPACT)
def test_a_compact_tracker_follows_a_target(name):
    try:
        tracker = keepsight.create(name, runtime="torch")
    except keepsight.InputError as error:
        if "cannot get" not in str(error):
            raise
        pytest.skip(str(error))
    clip = SyntheticClip(12)
    first, *later = clip
    tracker.init(first, clip.box(0))
    overlaps = iou([tracker.update(frame).box for frame in later], clip.boxes[1:])
    assert overlaps.mean() > max(0.55, iou(clip.box(0), clip.boxes[1:]).mean())
