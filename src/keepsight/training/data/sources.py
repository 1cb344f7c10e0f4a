"""From a folder of training data, in any layout that the dataset readers know, to its subjects."""

import logging
from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from keepsight.arrays import Image
from keepsight.datasets.frames import Frames, VideoFrames
from keepsight.datasets.layouts import find_datasets
from keepsight.datasets.sequence import Sequence
from keepsight.datasets.stills import read_stills
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.media.images import read_image
from keepsight.training.data.specimens import Sighting, Subject

RUN_LENGTH = 64  # frames of a video that are decoded together, since a video cannot be read by index cheaply

logger = logging.getLogger(__name__)


def read_subjects(root: Path) -> list[Subject]:
    stills = read_stills(root)
    if stills is None:
        subjects = _video_subjects(root)
    else:
        # Objects of one picture share its reader, and with it the decoded picture.
        reader: Callable[[Path], Callable[[], Image]] = cache(lambda picture: partial(read_image, picture))
        subjects = [
            Subject([Sighting(reader(item.picture), item.box, item.read_mask)], item.category) for item in stills
        ]
    if not subjects:
        raise InputError(f"{root} holds no object to train on")
    return subjects


def _video_subjects(root: Path) -> list[Subject]:
    sequences = [sequence for dataset in find_datasets(root, training=True) for sequence in dataset.sequences]
    if skipped := sum(int((~sequence.visible).sum()) for sequence in sequences):
        logger.warning("%s: skipped %d frames whose box is absent or has no area", root, skipped)
    return [sequence_subject(sequence) for sequence in sequences if sequence.visible.any()]


def sequence_subject(sequence: Sequence) -> Subject:
    """The frames that show the target."""
    sequence.check_frames()
    masks = sequence.masks
    return Subject(
        [
            Sighting(
                partial(_frame, sequence.frames, index),
                Box(*sequence.boxes[index]),
                None if masks is None else partial(masks.__getitem__, index),
            )
            for index in np.flatnonzero(sequence.visible).tolist()
        ]
    )


def _frame(frames: Frames, index: int) -> Image:
    if not isinstance(frames, VideoFrames):
        return frames[index]
    return _run(frames, index - index % RUN_LENGTH)[index % RUN_LENGTH]


@lru_cache(24)
def _run(frames: VideoFrames, start: int) -> list[Image]:
    return list(frames.read(range(start, min(start + RUN_LENGTH, len(frames)))))
