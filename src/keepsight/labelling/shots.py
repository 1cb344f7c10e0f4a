"""Splitting a video at its cuts."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from keepsight.arrays import Floats, Image

CUT_DISTANCE = 0.3  # between the colour histograms of two frames, from 0 to 1
CUT_CONTRAST = 2.5  # times the distance between the two frames before


def split_shots(frames: Iterable[tuple[int, Image]], longest: int) -> Iterator[list[tuple[int, Image]]]:
    """Runs of numbered frames without a cut, of at most `longest` each."""
    shot: list[tuple[int, Image]] = []
    last_colours, last_distance = None, 0.0
    for number, image in frames:
        colours = _colours(image)
        distance = 0.0 if last_colours is None else float(np.abs(colours - last_colours).sum() / 2)
        if len(shot) == longest or distance > max(CUT_DISTANCE, CUT_CONTRAST * last_distance):
            yield shot
            shot = []
        shot.append((number, image))
        last_colours, last_distance = colours, distance
    if shot:
        yield shot


def _colours(image: Image) -> Floats:
    """A histogram for each quarter of the picture, since two views of one scene have much the same colours."""
    small = cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA)
    quarters = [np.ascontiguousarray(small[y : y + 32, x : x + 32]) for y in (0, 32) for x in (0, 32)]
    counts = np.array([cv2.calcHist([quarter], [0, 1, 2], None, [4] * 3, [0, 256] * 3) for quarter in quarters])
    return counts / counts.sum()
