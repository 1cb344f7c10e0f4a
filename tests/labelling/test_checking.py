"""The checks, on squares that a scripted follower returns."""

import numpy as np
import pytest

pytest.importorskip("transformers")
from keepsight.labelling.checking import Track, before_jump, checked_states, merged
from keepsight.labelling.following import Followed

SIDE = 64


def squares(lefts, top=10, side=8):
    """A frame for each left edge, which is None where nothing shows."""
    logits = np.full((len(lefts), SIDE, SIDE), -9, np.float16)
    for frame, left, size in zip(logits, lefts, np.broadcast_to(side, len(lefts)), strict=True):
        if left is not None:
            frame[top : top + size, left : left + size] = 9
    return logits


def track(logits, start=0):
    return Track("object", None, start, logits, np.ones(len(logits)))


def states(tracks, *objects):
    """As text, with a follower that keeps to whichever of the true `objects` it is started on."""

    def follow(runs):
        true = [next(each for each in objects if (each[run.frames[0]] == run.logits).all()) for run in runs]
        return [Followed(each[run.frames], np.ones(len(run.frames))) for each, run in zip(true, runs, strict=True)]

    return ["".join("?sh"[state] for state in row) for row in checked_states(tracks, follow)]


def test_hidden_lies_only_between_two_sightings():
    truth = squares([None, 0, 1, 2, None, None, 5, 6, None, None])
    assert states([track(truth, start=2)], truth) == ["?ssshhss??"]


def test_a_track_that_changes_to_a_neighbour_ends_before_that():
    truth, neighbour = squares([0] * 12), squares([10] * 12)
    assert states([track(np.concatenate([truth[:8], neighbour[8:]]))], truth, neighbour) == ["ssssss??????"]


def test_a_track_that_never_leads_back_is_dropped():
    found, other = squares([0] * 8), squares([30] * 8)

    def astray(runs):
        return [Followed(np.stack([run.logits, *other[run.frames[1:]]]), np.ones(len(run.frames))) for run in runs]

    assert not checked_states([track(found)], astray).any()


def test_slivers_and_doubtful_masks_are_unknown():
    truth = squares([0] * 7, side=[8, 8, 3, 8, 8, 8, 8])
    doubtful = track(truth)
    doubtful.quality[4] = 0.2
    assert states([doubtful], truth) == ["ss?s?ss"]


@pytest.mark.parametrize(
    ("logits", "kept"),
    [
        (squares([0, 4, 8, 50, 50]), 3),
        (squares([0, 4, None, None, 50]), 5),
        (squares([0] * 5, side=[8, 8, 20, 20, 20]), 2),
        (squares([0] * 5, side=[8, 2, 8, 11, 15]), 5),
    ],
    ids=["leap", "time to get there", "swelling", "coming out again and nearer"],
)
def test_a_track_is_cut_at_a_jump(logits, kept):
    assert before_jump(track(logits), range(5)) == range(kept)


def test_a_merge_counts_against_both_objects_but_only_against_a_part():
    assert merged([track(squares([0, 0, 0])), track(squares([12, 6, 1]))]).tolist() == [[0, 0, 1], [0, 0, 1]]
    whole, part = track(squares([0] * 3, side=12)), track(squares([0] * 3, side=[4, 6, 11]))
    assert merged([whole, part]).tolist() == [[0, 0, 0], [0, 0, 1]]


def test_two_seeds_whose_masks_run_together_from_the_start_are_merged_and_not_whole_and_part():
    assert merged([track(squares([0, 0, 0])), track(squares([3, 3, 9]))]).tolist() == [[1, 1, 0], [1, 1, 0]]
