"""Another process takes over a track in the middle, and finds the same boxes that this one would.

python examples/hand_over_a_track.py clip.mp4 120,80,64,96
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import keepsight
from keepsight.media.footage import Footage


def follow(tracker, video, numbers):
    with Footage(video) as footage:
        return [tracker.update(frame.image).box for frame in footage.read(numbers)]


if __name__ == "__main__":
    video, box = sys.argv[1], tuple(map(float, sys.argv[2].split(",")))
    tracker = keepsight.create()
    with Footage(video) as footage:
        tracker.init(footage.frame(0).image, box)
        middle, end = (footage.length + 1) // 2, footage.length
    boxes = follow(tracker, video, range(1, middle))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        boxes += pool.submit(follow, tracker, video, range(middle, end)).result()  # this pickles the tracker
    for box in boxes:
        print(tuple(map(round, box)))
