"""Grouping sequences by what makes them hard."""

from pathlib import Path

import numpy as np

from keepsight.datasets import Sequence
from keepsight.datasets.attributes import read_attribute_table
from keepsight.datasets.sequence import loose_name
from keepsight.errors import InputError
from keepsight.evaluation.selection import Item

FAST_MOTION = 20  # px between two frames
SMALL_AREA = 400  # square px
CHANGE = 2  # times the first frame's area or aspect ratio, up or down


Attributes = dict[str, tuple[str, ...]]  # by an item's key


def stated_attributes(items: list[Item], table: Path | None = None) -> Attributes:
    """Those in the user's `table`, or else those in the benchmark's files. A sequence without any is left out."""
    if table is None:
        return {item.key: item.sequence.attributes for item in items if item.sequence.attributes}
    rows, found = read_attribute_table(table), {}
    for item in items:
        name = item.sequence.name  # a row for the video Jogging serves its targets, Jogging.1 and Jogging.2
        spellings = map(loose_name, (item.key, name, name.rpartition(".")[0]))
        if attributes := next((rows[each] for each in spellings if each in rows), ()):
            found[item.key] = attributes
    if not found:
        raise InputError(f"{table}: gives none of these sequences an attribute; a row is like {items[0].key},SV,OCC")
    return found


def attribute_groups(items: list[Item], stated: Attributes) -> dict[str, list[str]]:
    """The keys of the sequences with each attribute that at least two have. If none is stated, they are measured."""
    groups: dict[str, list[str]] = {}
    for item in items:
        for name in stated.get(item.key, ()) if stated else measured_attributes(item.sequence):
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
