"""Tracking on one core, which leaves the others to the rest of your program.

python examples/leave_cores_free.py clip.mp4 120,80,64,96
"""

import sys

import keepsight

box = tuple(map(float, sys.argv[2].split(",")))
for result in keepsight.track(sys.argv[1], box, threads=1):  # or keepsight.create(threads=1)
    print(tuple(map(round, result.box)) if result.visible else "lost")
