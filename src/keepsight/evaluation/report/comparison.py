"""Several trackers' boxes on the same frames."""

from typing import NamedTuple

import numpy as np

from keepsight.evaluation.report.pictures import boxes_picture
from keepsight.evaluation.selection import Item
from keepsight.evaluation.summary import Summary

SEQUENCES, FRAMES = 8, 4
# Bright, to show on a photograph, and none is the truth's green.
BOX_COLORS = ((255, 64, 129), (41, 121, 255), (255, 196, 0), (0, 229, 255), (213, 0, 249), (255, 109, 0), (0, 0, 0))


class Strip(NamedTuple):
    key: str
    pictures: list[tuple[int, bytes]]  # frame numbers and JPEGs


def strips(summary: Summary) -> list[Strip]:
    """Evenly spaced frames of the sequences on which the trackers differ most. There is a colour for the first few."""
    measure = summary.selection.protocol.for_parts

    def spread(item: Item) -> float:
        return float(np.ptp(np.nan_to_num([scores.measures([item.key])[measure] for scores in summary.everyone])))

    if len(summary.everyone) < 2:
        return []
    chosen = sorted(summary.selection.items, key=spread, reverse=True)[:SEQUENCES]
    return [strip for item in chosen if (strip := _strip(summary, item)).pictures]


def _strip(summary: Summary, item: Item) -> Strip:
    sequence = item.sequence
    tracks = [
        (scores.protocol.first_run(sequence, scores.results.folders[item.dataset.name]), color)
        for scores, color in zip(summary.everyone, BOX_COLORS, strict=False)
        if item.key not in scores.results.failures
    ]
    shown = np.flatnonzero(sequence.visible)
    frames = np.unique(shown[np.linspace(0, len(shown) - 1, FRAMES + 1).astype(int)[1:]]).tolist()
    jpegs = [
        (each, boxes_picture(sequence, each, [(boxes[each], color) for boxes, color in tracks])) for each in frames
    ]
    return Strip(item.key, [(frame, jpeg) for frame, jpeg in jpegs if jpeg])
