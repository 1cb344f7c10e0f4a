"""From a folder of training data, in any layout that the dataset readers know, to its subjects."""

import logging
import threading
from collections import abc, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from keepsight.arrays import Array, Image, Mask
from keepsight.datasets.frames import Frames, VideoFrames
from keepsight.datasets.layouts import find_datasets
from keepsight.datasets.sequence import Sequence
from keepsight.datasets.stills import StillObject, read_stills
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.media.images import read_image
from keepsight.training.data.instances import Annotation, Subject, bytes_in

RUN_CACHE = 2.5e9  # bytes
RUN_LENGTH = 32  # frames of a video that are decoded together, since a video cannot be read by index cheaply
SHAPE_CHANGE = 0.06  # the deviation of a track's log aspect ratio that earns it one more turn

logger = logging.getLogger(__name__)


def read_subjects(root: Path) -> list[Subject]:
    stills = read_stills(root)
    subjects = _video_subjects(root) if stills is None else _still_subjects(stills)
    if not subjects:
        raise InputError(f"{root} holds no object to train on")
    return subjects


def read_sequences(root: Path, *, training: bool) -> list[Sequence]:
    return [sequence for dataset in find_datasets(root, training=training) for sequence in dataset.sequences]


def _still_subjects(stills: list[StillObject]) -> list[Subject]:
    by_picture: dict[Path, list[StillObject]] = defaultdict(list)
    for item in stills:
        by_picture[item.picture].append(item)
    subjects = []
    for picture, items in by_picture.items():
        read = partial(read_image, picture)  # its objects share the reader, and with it the decoded picture
        alone = [Annotation(read, item.box, item.read_mask) for item in items]
        for place, item in enumerate(items):
            others: Callable[[], list[Annotation]] = partial(list, alone[:place] + alone[place + 1 :])
            subjects.append(Subject([Annotation(read, item.box, item.read_mask, others)], item.category))
    return subjects


def _video_subjects(root: Path) -> list[Subject]:
    sequences = read_sequences(root, training=True)
    if skipped := sum(int((~sequence.visible).sum()) for sequence in sequences):
        logger.warning("%s: skipped %d frames whose box is absent or has no area", root, skipped)
    by_video: dict[Frames, list[Sequence]] = defaultdict(list)
    for sequence in sequences:
        by_video[sequence.frames].append(sequence)
    shown = [each for each in sequences if each.visible.any()]
    return [
        subject for each in shown for subject in [sequence_subject(each, None, by_video[each.frames])] * _turns(each)
    ]


def _turns(sequence: Sequence) -> int:
    """How often a track is drawn. A model labels many things that stand still, and those that change teach more."""
    if "model-labelled" not in sequence.attributes:
        return 1
    sides = np.log(sequence.boxes[sequence.visible, 2:])
    change = np.std(sides[:, 0] - sides[:, 1]) * min(1.0, len(sides) / 30)
    return 1 + min(3, int(change / SHAPE_CHANGE)) + 2 * ("seed" in sequence.attributes)


def sequence_subject(sequence: Sequence, frames: range | None = None, tracks: abc.Iterable[Sequence] = ()) -> Subject:
    """The target in the given frames, or in all. `tracks` are those of the same video."""
    sequence.check_frames()
    chosen = np.arange(len(sequence)) if frames is None else np.array(frames)
    shown = sequence.visible[chosen]
    absent = ~shown if sequence.unknown is None else ~shown & ~sequence.unknown[chosen]
    others = [track for track in tracks if track is not sequence]
    return Subject(_Annotations(sequence, chosen[shown], others), absences=_Annotations(sequence, chosen[absent], ()))


class _Annotations(abc.Sequence[Annotation]):
    """Each is made when it is asked for, since a training set has millions."""

    def __init__(self, sequence: Sequence, frames: Array, others: abc.Sequence[Sequence]) -> None:
        self._sequence, self._frames, self._others = sequence, frames, others

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, place: int) -> Annotation:  # type: ignore[override]
        return _annotation(self._sequence, int(self._frames[place]), self._others)


def _annotation(sequence: Sequence, index: int, others: abc.Sequence[Sequence] = ()) -> Annotation:
    read_mask = None if sequence.masks is None else _Reader(_mask, sequence, index)
    neighbours = partial(_shown, others, index)
    return Annotation(_Reader(_frame, sequence.frames, index), Box(*sequence.boxes[index]), read_mask, neighbours)


def _shown(tracks: abc.Sequence[Sequence], index: int) -> list[Annotation]:
    return [_annotation(track, index) for track in tracks if track.visible[index]]


@dataclass(frozen=True)
class _Reader:
    """Like `partial`, but equal to another reader of the same thing."""

    read: Callable[[Any, int], Array]
    source: Sequence | Frames
    index: int

    def __call__(self) -> Array:
        return self.read(self.source, self.index)


def _mask(sequence: Sequence, index: int) -> Mask:
    assert sequence.masks is not None
    return sequence.masks[index]


def _frame(frames: Frames, index: int) -> Image:
    if not isinstance(frames, VideoFrames):
        return frames[index]
    return _run(frames, index - index % RUN_LENGTH)[index % RUN_LENGTH]


@cached(LRUCache(RUN_CACHE, bytes_in), lock=threading.Lock())
def _run(frames: VideoFrames, start: int) -> list[Image]:
    return list(frames.read(range(start, min(start + RUN_LENGTH, len(frames)))))
