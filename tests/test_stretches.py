from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from keepsight.stretches import between, in_words, merged


@given(st.lists(st.builds(range, st.integers(0, 24), st.integers(0, 24))), st.integers(0, 20))
def test_stretches_are_sets_of_frames(stretches, length):
    frames = {frame for stretch in stretches for frame in stretch}
    for found, expected in ((merged(stretches), frames), (between(stretches, length), set(range(length)) - frames)):
        assert [frame for stretch in found for frame in stretch] == sorted(expected)
        assert all(found)
        assert all(one.stop < other.start for one, other in pairwise(found))


def test_a_long_list_is_cut_short():
    assert in_words([range(10), range(14, 15), range(20, 22), range(30, 31)]) == (
        "14 frames (0 to 9, 14, 20 to 21 and 1 more stretch)"
    )
