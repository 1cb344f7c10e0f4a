"""SAM 2.1 beside the default tracker: one-pass AUC on the start of each track, and the time a frame.

python benchmarks/sam2.py DATA [--frames 100] [--device cuda] [size=512 memories=4]
"""

import argparse
import time

import numpy as np
from peers import box_sequences

import keepsight
from keepsight.configs.validation import apply_overrides
from keepsight.evaluation.protocols.base import share_above
from keepsight.evaluation.protocols.one_pass import Otb
from keepsight.geometry.boxes import iou


def measure(tracker, images, truth):
    """AUC, and the milliseconds of an update by the clock and of the CPU."""
    boxes = [tracker.init(images[0], truth[0]).box]
    began = np.array([time.perf_counter(), time.process_time()])
    boxes += [tracker.update(image).box for image in images[1:]]
    times = ([time.perf_counter(), time.process_time()] - began) * 1000 / len(images[1:])
    return share_above(iou(boxes, truth), Otb.overlaps).mean(), *times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("settings", nargs="*", help="of sam2")
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--device", default="cpu", help="of sam2")
    options = parser.parse_intermixed_args()
    sam2 = keepsight.create("sam2", device=options.device, **apply_overrides({}, options.settings))
    trackers, rows = [keepsight.create(), sam2], []
    line = "{:16}" + "   {:.3f} {:7.1f} {:7.1f}" * 2
    print(f"{'':16}   {'default: AUC, ms, CPU':21}   sam2: AUC, ms, CPU")
    for sequence in box_sequences(options.data):
        truth = sequence.boxes[: options.frames]
        images = list(sequence.frames.read(range(len(truth))))
        rows.append([figure for tracker in trackers for figure in measure(tracker, images, truth)])
        print(line.format(sequence.name, *rows[-1]), flush=True)
    print(line.format("mean", *np.mean(rows, 0)))


if __name__ == "__main__":
    main()
