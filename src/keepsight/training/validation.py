"""Judging a model by tracking with it."""

import pkgutil
from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple, Self

import numpy as np

from keepsight import datasets
from keepsight.evaluation.follower import Follower
from keepsight.evaluation.protocols.base import share_above
from keepsight.evaluation.protocols.one_pass import Otb
from keepsight.geometry.boxes import iou
from keepsight.methods.registry import find_entry
from keepsight.nn.model import Model
from keepsight.runtime.pytorch import TorchNetwork
from keepsight.tracker import Tracker

MAX_FRAMES = 300  # of a sequence, which keeps a validation short


class Stretch(NamedTuple):
    """Frames of a sequence, of which the first shows the target."""

    sequence: datasets.Sequence
    frames: range

    @classmethod
    def starting(cls, sequence: datasets.Sequence, start: int = 0) -> Self | None:
        """From the first visible frame at or after `start`. None if that leaves nothing to track."""
        shown = start + np.flatnonzero(sequence.visible[start:])
        if len(shown) < 2 or shown[1] >= shown[0] + MAX_FRAMES:
            return None
        sequence.check_frames()
        return cls(sequence, range(int(shown[0]), min(int(shown[0]) + MAX_FRAMES, len(sequence))))


def success_auc(tracker: Tracker, stretches: Sequence[Stretch]) -> float:
    """The mean over the stretches, on their later frames that show the target."""
    scores = []
    for sequence, frames in stretches:
        boxes = [result.box for result in Follower(tracker).follow(sequence, frames)]
        overlaps = iou(boxes, sequence.boxes[frames])[sequence.visible[frames]][1:]
        scores.append(share_above(overlaps, Otb.overlaps).mean())
    return float(np.mean(scores))


def tracker_of(name: str, model: Model) -> Tracker:
    """A tracker on a copy of a model in training."""
    network = TorchNetwork(deepcopy(model), str(next(model.parameters()).device))
    return Tracker(pkgutil.resolve_name(find_entry(name).method)(model.config, network))
