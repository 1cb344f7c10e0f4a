"""Random changes of colour and sharpness that imitate lights and cameras."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from keepsight.arrays import Array, Floats, Image

LUMA = np.array([0.299, 0.587, 0.114])


def random_colours(rng: Generator, strength: float) -> Floats:
    """A 3 x 4 matrix for `cv2.transform`: hue, saturation, contrast and brightness. Strength 1 gives other colours."""
    hue = cv2.Rodrigues(np.full(3, rng.normal(0, 1.5 * strength) / math.sqrt(3)))[0]
    grey = np.tile(LUMA, (3, 1))
    contrast = math.exp(rng.normal(0, 0.3 * strength))
    matrix = contrast * (grey + math.exp(rng.normal(0, 0.4 * strength)) * (hue - grey))
    offset = 100 * (1 - contrast) + rng.normal(0, 25 * strength) + rng.normal(0, 12 * strength, 3)
    return np.column_stack([matrix, offset])


def grey_and_brightness(rng: Generator, crops: Sequence[Array]) -> list[Image]:
    """The papers' augmentation: now and then all of a sample's crops turn grey, and each gets its own brightness."""
    mix = np.tile(LUMA, (3, 1)) if rng.random() < 0.05 else np.eye(3)
    return [
        cv2.convertScaleAbs(cv2.transform(np.ascontiguousarray(crop), rng.uniform(0.8, 1.2) * mix)) for crop in crops
    ]


def motion_blur(rng: Generator, length: float) -> Floats:
    """A kernel that smears by `length` pixels in a random direction."""
    radius, angle = max(1, round(length / 2)), rng.uniform(0, math.pi)
    dx, dy = round(radius * math.cos(angle)), round(radius * math.sin(angle))
    kernel = np.zeros((2 * radius + 1, 2 * radius + 1), np.float32)
    cv2.line(kernel, (radius - dx, radius - dy), (radius + dx, radius + dy), (1.0,))
    return kernel / kernel.sum()


def harsh_conditions(rng: Generator, image: Image) -> Image:
    """The image in haze or gloom, under a glare, with a dark sensor's noise, or behind falling debris."""
    size, kind = len(image), rng.integers(4)
    if kind == 0:
        kept, veil = rng.uniform(0.25, 0.7), rng.choice([0, rng.uniform(60, 255)]) * np.exp(rng.normal(0, 0.1, 3))
        return cv2.transform(image, np.column_stack([kept * np.eye(3), (1 - kept) * veil]))
    if kind == 1:
        light = np.maximum(rng.normal(0, 90, (4, 4, 1)), 0) * rng.uniform(0.5, 1, 3)
        return cv2.add(
            image, cv2.resize(light.clip(0, 255).astype(np.uint8), (size, size), interpolation=cv2.INTER_CUBIC)
        )
    if kind == 2:
        noise = rng.standard_normal((size, size, 1), np.float32) * np.float32(rng.uniform(4, 16))
        return np.clip(image + noise, 0, 255).astype(np.uint8)
    image, colour = image.copy(), rng.uniform(0, 255, 3)
    for start in rng.integers(size, size=(rng.integers(15, 90), 2)):
        end, shade = start + rng.normal(0, 4, 2).astype(int), colour * rng.uniform(0.6, 1.2)
        cv2.line(image, start.tolist(), end.tolist(), shade.tolist(), int(rng.integers(1, 4)), cv2.LINE_AA)
    return image


@dataclass(frozen=True)
class Camera:
    """What stays the same in all the frames of a clip."""

    colours: Floats
    resolution: float  # pixels of the video per pixel of the crop
    quality: int | None  # of JPEG

    @classmethod
    def random(cls, rng: Generator, target_side: float) -> Self:
        """A camera for a target of `target_side` pixels. One that is small already is not made coarser."""
        colours = random_colours(rng, rng.choice([0.1, 0.25, 0.5]))
        if rng.random() < 0.12:
            colours = np.tile(LUMA @ colours, (3, 1))
        resolution = math.exp(rng.uniform(math.log(0.25), 0)) if target_side > 45 and rng.random() < 0.55 else 1.0
        return cls(colours, resolution, int(rng.integers(35, 92)) if rng.random() < 0.5 else None)

    def shoot(self, rng: Generator, image: Image, relight: float = 0.0) -> Image:
        """The image as this camera records it, in a light whose colour is changed with the strength `relight`."""
        size = len(image)
        if rng.random() < 0.3:
            shade = cv2.resize(np.exp(rng.normal(0, 0.25, (5, 5))), (size, size), interpolation=cv2.INTER_CUBIC)
            image = cv2.convertScaleAbs(image * shade[..., None].astype(np.float32))
        if rng.random() < 0.5:
            image = cv2.transform(image, random_colours(rng, relight))
        image = cv2.transform(cv2.transform(image, self.colours), _random_light(rng))
        if rng.random() < 0.1:
            image = cv2.filter2D(image, -1, motion_blur(rng, rng.uniform(2, 10)))
        side = min(size, round(size * self.resolution * math.exp(rng.normal(0, 0.2))))
        image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
        if self.quality is not None:
            _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self.quality])
            image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        return cv2.resize(image, (size, size), interpolation=cv2.INTER_LINEAR)


def _random_light(rng: Generator) -> Floats:
    gain = math.exp(rng.normal(0, 0.3 if rng.random() < 0.2 else 0.08))
    return np.column_stack([gain * np.eye(3), np.full(3, rng.normal(0, 5))])
