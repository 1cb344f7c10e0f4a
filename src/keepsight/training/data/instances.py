"""What training samples are made from: objects in pictures, decoded on demand."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from cachetools import LRUCache, cached

from keepsight.arrays import Floats, Image, Mask
from keepsight.geometry.boxes import Box

PICTURE_CACHE, MASK_CACHE = 3e9, 1.5e9  # bytes, in each process that makes samples
MAX_SIDE = 1280  # larger pictures are reduced
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1).round(9)


@dataclass(frozen=True, eq=False)
class Annotation:
    """One object in one picture. Its readers are the keys of the caches."""

    read_picture: Callable[[], Image]
    box: Box | None  # None where the mask gives it
    read_mask: Callable[[], Mask] | None = None
    neighbours: Callable[[], Sequence["Annotation"]] = tuple  # the other objects in the picture


@dataclass(frozen=True, eq=False)
class Subject:
    """An object's annotations in time order: one for a still. Subjects of one kind look alike."""

    annotations: Sequence[Annotation]
    kind: str = ""
    absences: Sequence[Annotation] = ()  # frames of its video that do not show it
    edge_weight: float = 1.0  # how much is learnt from where exactly its boxes end


class Matte(NamedTuple):
    """An object's mask, cropped to it."""

    levels: list[Image]  # a pyramid of bytes, 255 on the object
    corner: Floats  # (2,), where the crop begins in the picture

    @classmethod
    def of(cls, alpha: Image, corner: Floats | float = 0.0) -> "Matte":
        x, y, w, h = cv2.boundingRect(alpha)
        padded = np.pad(
            alpha[y : y + h, x : x + w], [(0, -side % 16) for side in (h, w)]
        )  # so that no level loses a row
        return cls(pyramid(padded), np.array([x, y], float) + corner)

    def outline(self) -> Floats:
        return mask_outline(self.levels[0]) + self.corner

    def body(self) -> Floats:
        """Points (32, 2) on the ellipse of one deviation about its centre of mass, which thin limbs hardly change."""
        moments = cv2.moments(self.levels[0])
        spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / moments["m00"]
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
        return _CIRCLE @ np.linalg.cholesky(spread + np.eye(2) / 12).T + centre + self.corner


class Instance(NamedTuple):
    """A decoded annotation. Level k of a pyramid is 2**k times smaller than the picture."""

    picture: list[Image]
    alpha: Matte | None
    outline: Floats  # (n, 2), points whose upright box is the object's, however they are turned
    annotation: Annotation | None = None


def pyramid(image: Image) -> list[Image]:
    levels = [image]
    while len(levels) < 5 and min(levels[-1].shape[:2]) >= 16:
        height, width = levels[-1].shape[:2]
        even = levels[-1][: height // 2 * 2, : width // 2 * 2]
        levels.append(cv2.resize(even, (width // 2, height // 2), interpolation=cv2.INTER_AREA))
    return levels


def rounded_outline(box: Box) -> Floats:
    """A shape between the box and its ellipse, which stands in for an object that has no mask."""
    return np.sign(_CIRCLE) * np.abs(_CIRCLE) ** 0.7 * (box.w / 2, box.h / 2) + box.centre


def mask_outline(mask: Image) -> Floats:
    """Up to about 200 pixel corners on the edge of a mask (height, width) of bytes that is not empty."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points = np.concatenate(contours)
    centres = np.concatenate([points[:: len(points) // 150 + 1], cv2.convexHull(points)])[:, 0] + 0.5
    return centres + 0.5 * np.sign(centres - centres.mean(0))


def bytes_in(held: Any) -> int:
    """The size of the arrays within lists and tuples, which is what the caches are bounded by."""
    return sum(map(bytes_in, held)) if isinstance(held, list | tuple) else getattr(held, "nbytes", 100)


def _read_picture(read: Callable[[], Image]) -> tuple[list[Image], float]:
    image = read()
    scale = min(1.0, MAX_SIDE / max(image.shape))
    if scale < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return pyramid(image), scale


_cached_picture = cached(LRUCache(PICTURE_CACHE, bytes_in))(_read_picture)
_preloaded: dict[Callable[[], Image], tuple[list[Image], float]] = {}


def preload(subjects: Iterable[Subject]) -> None:
    """Hold all their pictures in this process. Workers that are forked from it share them, and decode none."""
    groups, seen = [], set(_preloaded)
    for subject in subjects:  # a thread takes a whole subject, as a video is cheapest to read in order
        groups.append([each.read_picture for each in subject.annotations if each.read_picture not in seen])
        seen.update(groups[-1])
    with ThreadPoolExecutor() as pool:
        for pictures in pool.map(lambda reads: {read: _read_picture(read) for read in reads}, groups):
            _preloaded.update(pictures)


@cached(LRUCache(MASK_CACHE, bytes_in))
def _shape(read: Callable[[], Mask], width: int, height: int) -> tuple[Matte, Floats] | None:
    alpha: Image = read().astype(np.uint8) * 255
    if alpha.shape != (height, width):
        alpha = cv2.resize(alpha, (width, height), interpolation=cv2.INTER_NEAREST)
    return (matte := Matte.of(alpha), matte.outline()) if cv2.countNonZero(alpha) >= 16 else None


def decode(annotation: Annotation) -> Instance | None:
    """The annotation's pixels and shape, or None if it has neither a box nor a mask with any area."""
    picture, scale = _preloaded.get(annotation.read_picture) or _cached_picture(annotation.read_picture)
    if annotation.read_mask is not None and (shape := _shape(annotation.read_mask, *picture[0].shape[1::-1])):
        return Instance(picture, *shape, annotation)
    if annotation.box is None:
        return None
    return Instance(picture, None, rounded_outline(annotation.box) * scale, annotation)


def with_mask(instance: Instance) -> Instance:
    """The instance itself or, if it has only a box, with its rounded outline as a mask."""
    if instance.alpha is not None:
        return instance
    corner = np.floor(instance.outline.min(0))
    points = (instance.outline - corner).round().astype(np.int32)
    alpha = np.zeros(points.max(0)[::-1] + 1, np.uint8)
    cv2.fillConvexPoly(alpha, points, (255,))
    return instance._replace(alpha=Matte.of(alpha, corner))
