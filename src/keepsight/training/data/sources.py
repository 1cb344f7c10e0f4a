"""From a folder of training data, in any layout that the dataset readers know, to its subjects."""

import logging
from collections import abc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached

from keepsight.arrays import Array, Image, Mask
from keepsight.datasets.frames import VideoFrames
from keepsight.datasets.layouts import find_datasets
from keepsight.datasets.sequence import Sequence
from keepsight.datasets.stills import read_stills
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.media.images import read_image
from keepsight.training.data.instances import Annotation, Subject, bytes_in

RUN_CACHE = 2.5e9  # bytes
RUN_LENGTH = 32  # frames of a video that are decoded together, since a video cannot be read by index cheaply

logger = logging.getLogger(__name__)


def read_subjects(root: Path) -> list[Subject]:
    stills = read_stills(root)
    if stills is None:
        subjects = _video_subjects(root)
    else:
        # Objects of one picture share its reader, and with it the decoded picture.
        reader: Callable[[Path], Callable[[], Image]] = cache(lambda picture: partial(read_image, picture))
        subjects = [
            Subject([Annotation(reader(item.picture), item.box, item.read_mask)], item.category) for item in stills
        ]
    if not subjects:
        raise InputError(f"{root} holds no object to train on")
    return subjects


def read_sequences(root: Path, *, training: bool) -> list[Sequence]:
    return [sequence for dataset in find_datasets(root, training=training) for sequence in dataset.sequences]


def _video_subjects(root: Path) -> list[Subject]:
    sequences = read_sequences(root, training=True)
    if skipped := sum(int((~sequence.visible).sum()) for sequence in sequences):
        logger.warning("%s: skipped %d frames whose box is absent or has no area", root, skipped)
    return [sequence_subject(sequence) for sequence in sequences if sequence.visible.any()]


def sequence_subject(sequence: Sequence, frames: range | None = None) -> Subject:
    """The target in the given frames, or in all."""
    sequence.check_frames()
    chosen = np.arange(len(sequence)) if frames is None else np.array(frames)
    shown = sequence.visible[chosen]
    absent = ~shown if sequence.unknown is None else ~shown & ~sequence.unknown[chosen]
    return Subject(_Annotations(sequence, chosen[shown]), absences=_Annotations(sequence, chosen[absent]))


class _Annotations(abc.Sequence[Annotation]):
    """Each is made when it is asked for, since a training set has millions."""

    def __init__(self, sequence: Sequence, frames: Array) -> None:
        self._sequence, self._frames = sequence, frames

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, place: int) -> Annotation:  # type: ignore[override]
        sequence, index = self._sequence, int(self._frames[place])
        read_mask = None if sequence.masks is None else _Reader(_mask, sequence, index)
        return Annotation(_Reader(_frame, sequence, index), Box(*sequence.boxes[index]), read_mask)


@dataclass(frozen=True)
class _Reader:
    """Like `partial`, but equal to another reader of the same thing."""

    read: Callable[[Sequence, int], Array]
    sequence: Sequence
    index: int

    def __call__(self) -> Array:
        return self.read(self.sequence, self.index)


def _mask(sequence: Sequence, index: int) -> Mask:
    assert sequence.masks is not None
    return sequence.masks[index]


def _frame(sequence: Sequence, index: int) -> Image:
    frames = sequence.frames
    if not isinstance(frames, VideoFrames):
        return frames[index]
    return _run(frames, index - index % RUN_LENGTH)[index % RUN_LENGTH]


@cached(LRUCache(RUN_CACHE, bytes_in))
def _run(frames: VideoFrames, start: int) -> list[Image]:
    return list(frames.read(range(start, min(start + RUN_LENGTH, len(frames)))))
