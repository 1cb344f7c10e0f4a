"""Reading DAVIS: one target a video in 2016, several in 2017."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from keepsight.arrays import Array, Mask
from keepsight.datasets.files import subfolders
from keepsight.datasets.frames import ImageFrames
from keepsight.datasets.sequence import Readers, Sequence
from keepsight.errors import InputError
from keepsight.geometry.masks import mask_box
from keepsight.geometry.regions import NO_BOX
from keepsight.media.images import list_images, read_image, read_mask

VOID = 255  # the label of pixels that belong to no object, where there are several


@dataclass(frozen=True)
class MaskFiles:
    """One picture a frame. The target is the pixels with `label`, or without one all that are set."""

    files: list[Path]
    label: int | None = None

    def __getitem__(self, index: int) -> Mask:
        file = self.files[index]
        return read_mask(file) if self.label is None else read_labels(file) == self.label


def read_labels(file: Path) -> Array:
    """Object numbers (h, w), from grey values or from the colours of DAVIS's palette."""
    picture = read_image(file)
    red, green, blue = cv2.split(picture)
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return red
    # The palette deals a number's bits to red, green and blue in turn, from their highest bit down.
    labels = np.zeros(red.shape, np.uint8)
    for bit in range(8):
        labels |= ((picture[..., bit % 3] >> (7 - bit // 3)) & 1) << bit
    return labels


def davis_readers(root: Path, videos: list[Path]) -> Readers:
    """A video with several objects gives dogs-jump.1, dogs-jump.2 and so on."""
    readers = {}
    for video in videos:
        files = list_images(video)
        labels = [int(label) for label in np.unique(read_labels(files[0])) if label not in (0, VOID)]
        frames = ImageFrames(root / "JPEGImages" / video.parent.name / video.name)
        targets = {f"{video.name}.{label}": label for label in labels} if len(labels) > 1 else {video.name: None}
        for name, label in targets.items():
            readers[name] = partial(_sequence, name, video, frames, MaskFiles(files, label))
    return readers


def davis_videos(root: Path) -> list[Path]:
    """The folders of masks, at 480p if it is there, as the benchmark is scored."""
    sizes = subfolders(root / "Annotations")
    if not sizes:
        raise InputError(f"{root / 'Annotations'}: expected a folder such as 480p in it")
    return subfolders(next((size for size in sizes if size.name == "480p"), sizes[0]))


def _sequence(name: str, video: Path, frames: ImageFrames, masks: MaskFiles) -> Sequence:
    boxes = np.array([mask_box(masks[index]) or NO_BOX for index in range(len(masks.files))])
    height, width = masks[0].shape
    return Sequence(name, video, frames, boxes, masks=masks, stated_size=(width, height), withheld=len(boxes) == 1)
