"""A detector corrects the tracker now and then, and whenever the target is lost.

python examples/correct_with_a_detector.py keepsight-demo-clip.mp4
"""

import sys

import cv2

import keepsight
from keepsight.media.sources import open_source


def detect(image):
    """Stands in for your detector: the box around all that is red, such as the ladybird of `keepsight demo`."""
    red = cv2.inRange(image, (150, 0, 0), (255, 90, 90))
    return cv2.boundingRect(red) if red.any() else None


tracker, result = keepsight.create(), None
with open_source(sys.argv[1]) as frames:
    for frame in frames:
        if result is not None:
            result = tracker.update(frame.image)
        if (result is None or not result.visible or frame.index % 10 == 0) and (box := detect(frame.image)):
            # Unlike init, correct keeps what the tracker has learnt.
            result = tracker.correct(frame.image, box) if result else tracker.init(frame.image, box)
        print(tuple(map(round, result.box)) if result and result.visible else "lost")
