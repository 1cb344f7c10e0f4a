"""Training sources mixed by weight."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from keepsight.errors import InputError
from keepsight.geometry.boxes import iou
from keepsight.training.data.instances import Instance, Subject, decode, preload, with_mask

ATTEMPTS = 200
NO_USABLE_DATA = "the training data holds almost no usable boxes or masks"
NEIGHBOUR_GAP = 4  # annotations between the later frames of a clip, at most
SAME_OBJECT = 0.5  # IoU
FARTHEST_NEIGHBOUR = 5.0  # the cost in `neighbour` beyond which another object teaches nothing


Item = TypeVar("Item")


def any_of(rng: Generator, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def neighbour(rng: Generator, instance: Instance, *, near: bool = False) -> Instance | None:
    """Another object in its picture: most likely one of its shape or, with `near`, one that is close to it."""
    annotation = instance.annotation
    if annotation is None or annotation.box is None or not (others := annotation.neighbours()):
        return None
    own, boxes = annotation.box, np.array([other.box for other in others])
    distances = np.hypot(*(boxes[:, :2] + boxes[:, 2:] / 2 - own.centre).T) / np.sqrt(own.area)
    unlikeness = np.abs(np.log(boxes[:, 2:] / own[2:])).sum(1)
    costs = 2 * distances + 0.7 * unlikeness if near else 2.5 * unlikeness + 0.15 * distances
    overlaps, areas = iou(boxes, own), boxes[:, 2:].prod(1)
    nested = overlaps > 0.7 * np.minimum(areas, own.area) / np.maximum(areas, own.area)  # a part and its whole
    costs[overlaps > SAME_OBJECT if near else nested] = np.inf
    chosen = int((rng.gumbel(size=len(others)) - costs).argmax())
    return decode(others[chosen]) if costs[chosen] < FARTHEST_NEIGHBOUR else None


class Library:
    """Draws subjects from several sources, each a list of subjects with a weight."""

    def __init__(self, sources: Sequence[tuple[Sequence[Subject], float]]) -> None:
        self._sources = [subjects for subjects, _ in sources]
        weights = np.array([weight for _, weight in sources], np.float64)
        self._shares = weights / weights.sum()
        everything = [subject for subjects in self._sources for subject in subjects]
        masked = [subject for subject in everything if subject.annotations[0].read_mask is not None]
        self.has_masks, self._masked = bool(masked), masked or everything
        self._by_kind: dict[str, list[Subject]] = defaultdict(list)
        for subject in self._masked:
            self._by_kind[subject.kind].append(subject)

    def preload(self) -> None:
        preload(subject for subjects in self._sources for subject in subjects)

    def subject(self, rng: Generator) -> Subject:
        subjects = self._sources[rng.choice(len(self._sources), p=self._shares)]
        return any_of(rng, subjects)

    def clip(self, rng: Generator, frames: int) -> tuple[Subject, list[Instance]]:
        """A subject and some of its annotations: any one first, then neighbours in time, forwards or backwards."""
        for _ in range(ATTEMPTS):
            subject = self.subject(rng)
            count = len(subject.annotations)
            steps = rng.choice([-1, 1]) * rng.integers(1, NEIGHBOUR_GAP + 1, frames - 1).cumsum()
            indices = [
                rng.integers(count),
                *np.clip(rng.integers(count) + steps - steps.mean().astype(int), 0, count - 1),
            ]
            instances = [instance for index in indices if (instance := decode(subject.annotations[int(index)]))]
            if len(instances) == frames:
                return subject, instances
        raise InputError(NO_USABLE_DATA)

    def cutout(self, rng: Generator, kind: str = "", other_than: Instance | None = None) -> Instance:
        """An object with a mask, of the given kind if there are several. Data without masks gives rounded boxes."""
        alike = self._by_kind.get(kind, []) if kind else []
        subjects, other_than = (alike, other_than) if len(alike) > 3 else (self._masked, None)
        for _ in range(ATTEMPTS):
            annotations = any_of(rng, subjects).annotations
            instance = decode(any_of(rng, annotations))
            if instance is None or (other_than is not None and np.array_equal(instance.outline, other_than.outline)):
                continue
            if instance.alpha is not None or annotations[0].read_mask is None:
                return with_mask(instance)
        raise InputError(NO_USABLE_DATA)
