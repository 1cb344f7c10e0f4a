"""Grouping sequences by what makes them hard."""

import numpy as np

from keepsight.datasets import Sequence
from keepsight.evaluation.selection import Item

FAST_MOTION = 20  # px between two frames
SMALL_AREA = 400  # square px
CHANGE = 2  # times the first frame's area or aspect ratio, up or down


def attribute_groups(items: list[Item]) -> dict[str, list[str]]:
    """The keys of the sequences with each attribute that at least two have.

    These are the benchmark's own labels where its files give them, and are otherwise measured on the true boxes.
    """
    labelled = any(item.sequence.attributes for item in items)
    groups: dict[str, list[str]] = {}
    for item in items:
        for name in item.sequence.attributes if labelled else measured_attributes(item.sequence):
            groups.setdefault(name, []).append(item.key)
    return {name: keys for name, keys in sorted(groups.items()) if len(keys) >= 2}


def measured_attributes(sequence: Sequence) -> list[str]:
    boxes = np.where(sequence.visible[:, None], sequence.boxes, np.nan)
    steps = np.linalg.norm(np.diff(boxes[:, :2] + boxes[:, 2:] / 2, axis=0), axis=1)
    width, height = boxes[sequence.visible, 2:].T
    area, aspect = width * height, width / height
    found = {
        "fast motion": (steps > FAST_MOTION).any(),
        "small target": (area < SMALL_AREA).any(),
        "scale change": (np.abs(np.log(area / area[0])) > np.log(CHANGE)).any(),
        "aspect ratio change": (np.abs(np.log(aspect / aspect[0])) > np.log(CHANGE)).any(),
        "target absent": not sequence.visible.all(),
    }
    return [name for name, present in found.items() if present]
