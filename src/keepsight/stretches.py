"""Sets of frames as lists of ranges, which are in order and neither touch nor overlap."""

from collections.abc import Iterable, Sequence
from itertools import pairwise


def merged(stretches: Iterable[range]) -> list[range]:
    joined: list[range] = []
    for stretch in sorted(filter(None, stretches), key=lambda stretch: stretch.start):
        if joined and stretch.start <= joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, stretch.stop))
        else:
            joined.append(stretch)
    return joined


def stretches_of(frames: Iterable[int]) -> list[range]:
    runs: list[list[int]] = []
    for frame in sorted(frames):
        if runs and frame <= runs[-1][1]:
            runs[-1][1] = frame + 1
        else:
            runs.append([frame, frame + 1])
    return [range(*ends) for ends in runs]


def between(stretches: Iterable[range], length: int) -> list[range]:
    """The frames from 0 up to `length` that are in none of the stretches."""
    covered = merged([range(-1, 0), *stretches, range(length, length + 1)])
    return [range(one.stop, other.start) for one, other in pairwise(covered) if one.stop < length]


def in_words(stretches: Sequence[range], most: int = 3) -> str:
    """Such as "12 frames (0 to 9, 14, 20)"."""
    count, others = sum(map(len, stretches)), len(stretches) - most
    named = ", ".join(f"{each[0]} to {each[-1]}" if len(each) > 1 else str(each[0]) for each in stretches[:most])
    more = f" and {others} more stretch{'es' * (others > 1)}" if others > 0 else ""
    return f"{count} frame{'s' * (count != 1)} ({named}{more})"
