"""What training samples are made from: objects in pictures, decoded on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from cachetools import LRUCache, cached

from keepsight.arrays import Floats, Image, Mask
from keepsight.geometry.boxes import Box

PICTURE_CACHE, MASK_CACHE = 3e9, 1.5e9  # bytes, in each process that makes samples
MAX_SIDE = 1280  # larger pictures are reduced


@dataclass(frozen=True, eq=False)
class Annotation:
    """One object in one picture. Its readers are the keys of the caches."""

    read_picture: Callable[[], Image]
    box: Box | None  # None where the mask gives it
    read_mask: Callable[[], Mask] | None = None


@dataclass(frozen=True, eq=False)
class Subject:
    """An object's annotations in time order: one for a still. Subjects of one kind look alike."""

    annotations: Sequence[Annotation]
    kind: str = ""
    absences: Sequence[Annotation] = ()  # frames of its video that do not show it


class Instance(NamedTuple):
    """A decoded annotation. Level k of a pyramid is 2**k times smaller than the picture."""

    picture: list[Image]
    alpha: list[Image] | None  # bytes, 255 on the object
    outline: Floats  # (n, 2), points whose upright box is the object's, however they are turned


def pyramid(image: Image) -> list[Image]:
    levels = [image]
    while len(levels) < 5 and min(levels[-1].shape[:2]) >= 16:
        height, width = levels[-1].shape[:2]
        even = levels[-1][: height // 2 * 2, : width // 2 * 2]
        levels.append(cv2.resize(even, (width // 2, height // 2), interpolation=cv2.INTER_AREA))
    return levels


def rounded_outline(box: Box) -> Floats:
    """A shape between the box and its ellipse, which stands in for an object that has no mask."""
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], 1).round(9)
    return np.sign(circle) * np.abs(circle) ** 0.7 * (box.w / 2, box.h / 2) + box.centre


def mask_outline(mask: Image) -> Floats:
    """Up to about 200 pixel corners on the edge of a mask (height, width) of bytes that is not empty."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points = np.concatenate(contours)
    centres = np.concatenate([points[:: len(points) // 150 + 1], cv2.convexHull(points)])[:, 0] + 0.5
    return centres + 0.5 * np.sign(centres - centres.mean(0))


def bytes_in(held: Any) -> int:
    """The size of the arrays within lists and tuples, which is what the caches are bounded by."""
    return sum(map(bytes_in, held)) if isinstance(held, list | tuple) else getattr(held, "nbytes", 100)


@cached(LRUCache(PICTURE_CACHE, bytes_in))
def _picture(read: Callable[[], Image]) -> tuple[list[Image], float]:
    image = read()
    scale = min(1.0, MAX_SIDE / max(image.shape))
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return pyramid(image), scale


@cached(LRUCache(MASK_CACHE, bytes_in))
def _shape(read: Callable[[], Mask], width: int, height: int) -> tuple[list[Image], Floats] | None:
    alpha = cv2.resize(read().astype(np.uint8) * 255, (width, height), interpolation=cv2.INTER_NEAREST)
    return (pyramid(alpha), mask_outline(alpha)) if cv2.countNonZero(alpha) >= 16 else None


def decode(annotation: Annotation) -> Instance | None:
    """The annotation's pixels and shape, or None if it has neither a box nor a mask with any area."""
    picture, scale = _picture(annotation.read_picture)
    if annotation.read_mask is not None and (shape := _shape(annotation.read_mask, *picture[0].shape[1::-1])):
        return Instance(picture, *shape)
    return None if annotation.box is None else Instance(picture, None, rounded_outline(annotation.box) * scale)


def with_mask(instance: Instance) -> Instance:
    """The instance itself or, if it has only a box, with its rounded outline as a mask."""
    if instance.alpha is not None:
        return instance
    alpha = np.zeros(instance.picture[0].shape[:2], np.uint8)
    cv2.fillConvexPoly(alpha, instance.outline.round().astype(np.int32), (255,))
    return instance._replace(alpha=pyramid(alpha))
