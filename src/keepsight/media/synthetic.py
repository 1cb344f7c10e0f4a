"""A generated clip with exact ground truth: a ladybird that walks, turns and grows, over leaves that drift by."""

import math
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from keepsight.arrays import Array, Floats, Image, Mask
from keepsight.formats.drafts import replacing
from keepsight.geometry.boxes import Box
from keepsight.media.encoding import VideoWriter
from keepsight.media.frames import Frame, Playback

_FPS = 30
_LAP = 240  # frames for one figure of eight
_HALF_AXES = np.array([96, 68])  # of the ladybird in its sprite, which it fills but for the margin
_MARGIN = 8


class SyntheticClip:
    """Frames are drawn on demand, and a longer clip begins with the frames of a shorter one."""

    def __init__(self, length: int = 60, width: int = 320, height: int = 240, seed: int = 0) -> None:
        self.length, self.width, self.height = length, width, height
        random = np.random.default_rng(seed)
        self._phase = random.uniform(0, 2 * math.pi)
        self._drift = max(min(width, height) // 8, 1)
        self._ground = _leaves(random, width + 2 * self._drift, height + 2 * self._drift)
        self._sprite = _ladybird(random)

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Image]:
        return map(self.image, range(self.length))

    @property
    def boxes(self) -> Floats:
        """(length, 4)."""
        return np.array([self.box(index) for index in range(self.length)])

    def box(self, index: int) -> Box:
        pose = self._pose(index)
        return Box.from_centre(*pose[:, 2], *2 * np.linalg.norm(pose[:, :2], axis=1))

    def polygon(self, index: int) -> Floats:
        """The corners (4, 2) of the rotated box."""
        return np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)]) @ self._pose(index).T

    def mask(self, index: int) -> Mask:
        return self._placed(self._sprite[..., 3], index, (0, 0), (self.width, self.height)) > 127

    def image(self, index: int) -> Image:
        left, top = (round(self._drift * (1 + wave)) for wave in (math.sin(index / 45), math.cos(index / 70)))
        image = self._ground[top : top + self.height, left : left + self.width].copy()
        box = self.box(index)
        left, top, right, bottom = (max(round(edge), 0) for edge in box.scaled(1.4, 1.4).xyxy)
        patch = image[top : bottom + 1, left : right + 1]
        size = patch.shape[1], patch.shape[0]
        sprite = self._placed(self._sprite, index, (left, top), size)
        fall = 0.06 * math.sqrt(box.area)
        shadow = cv2.GaussianBlur(self._placed(self._sprite[..., 3], index, (left - fall, top - fall), size), (0, 0), 2)
        cover = sprite[..., 3:] / 255
        patch[:] = patch * (1 - shadow[..., None] / 500) * (1 - cover) + sprite[..., :3] * cover
        return image

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save it as a video of 30 frames a second."""
        with replacing(Path(path)) as draft, VideoWriter(path, Playback(Fraction(_FPS)), draft=draft) as writer:
            for index, image in enumerate(self):
                writer.write(Frame(index, index / _FPS, image))

    def _pose(self, index: int) -> Floats:
        """The affine map (2, 3) from the unit circle to the ladybird's outline."""
        turn = self._phase + 2 * math.pi * index / _LAP
        reach = 0.3 * self.width, 0.2 * self.height
        heading = math.atan2(2 * reach[1] * math.cos(2 * turn), reach[0] * math.cos(turn))
        axes = _HALF_AXES / _HALF_AXES[0] * min(self.width, self.height) * (0.125 + 0.02 * math.sin(turn + 1))
        rotation = np.array([[math.cos(heading), -math.sin(heading)], [math.sin(heading), math.cos(heading)]])
        centre = self.width / 2 + reach[0] * math.sin(turn), self.height / 2 + reach[1] * math.sin(2 * turn)
        return np.column_stack([rotation * axes, centre])

    def _placed(self, sprite: Array, index: int, corner: tuple[float, float], size: tuple[int, int]) -> Array:
        """The sprite as seen in the part of a frame that starts at `corner`."""
        pose = self._pose(index)
        linear = pose[:, :2] / _HALF_AXES
        shift = pose[:, 2] - 0.5 - corner - linear @ (_HALF_AXES + _MARGIN)  # OpenCV counts from pixel centres
        return cv2.warpAffine(sprite, np.column_stack([linear, shift]), size)


def _leaves(random: np.random.Generator, width: int, height: int) -> Image:
    ground = np.full((height, width, 3), (28, 44, 26), np.uint8)
    count = min(round(260 * max(width, height) / min(width, height)), 2000)
    along = np.linspace(-1, 1, 17)
    edge = 0.42 * (1 - along**2) * (1 - 0.3 * along)
    halves = [np.column_stack([along, side * edge]) for side in (1, -1)]
    veins = [np.array([(x, 0), (x + 0.3, side * 0.26)]) for x in (-0.7, -0.4, -0.1) for side in (1, -1)]
    veins.append(np.array([(-1.15, 0), (0.9, 0)]))
    for layer in np.linspace(0.45, 1, count):
        angle, radius = random.uniform(0, 2 * math.pi), random.uniform(0.08, 0.17) * min(width, height)
        turn = radius * np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        centre = random.uniform(0, (width, height))
        color = layer * (np.array([70, 140, 62]) + random.random() * np.array([95, 50, 10]))
        lines = [(16 * (line @ turn + centre)).astype(np.int32) for line in (*halves, *veins)]
        for half, light in zip(lines[:2], (1, 0.84), strict=True):
            cv2.fillPoly(ground, [half], (color * light).tolist(), cv2.LINE_AA, 4)
        cv2.polylines(ground, lines[:2], False, (color * 0.55).tolist(), 1, cv2.LINE_AA, 4)
        cv2.polylines(ground, lines[2:], False, (color * 1.18).tolist(), 1, cv2.LINE_AA, 4)
    return cv2.add(ground, random.integers(0, 10, (height, width, 1), np.uint8).repeat(3, -1))


def _ladybird(random: np.random.Generator) -> Array:
    """An RGBA sprite that faces right."""
    (a, b), (cx, cy) = _HALF_AXES.tolist(), (_HALF_AXES + _MARGIN).tolist()
    body = np.full((2 * cy + 1, 2 * cx + 1, 3), (232, 52, 36), np.uint8)
    black, white = (26, 22, 26), (240, 236, 222)
    cv2.line(body, (0, cy), (2 * cx, cy), black, 4, cv2.LINE_AA)
    cv2.circle(body, (cx + a + 20, cy), 70, black, -1, cv2.LINE_AA)
    spots = [(x, y, int(random.integers(10, 16)), black) for x, y in ((-60, 20), (-28, 44), (-12, 17), (22, 40))]
    for x, y, radius, color in [*spots, (66, 28, 9, white), (84, 11, 5, white)]:
        for side in (1, -1):
            cv2.circle(body, (cx + x, cy + side * y), radius, color, -1, cv2.LINE_AA)
    rows, columns = np.ogrid[-cy : cy + 1, -cx : cx + 1]
    distance = np.hypot(columns / a, rows / b)
    gloss = 110 * np.exp(-(((columns + 5) / 42) ** 2) - ((rows + 28) / 13) ** 2)
    shaded = body * (1 - 0.5 * distance.clip(0, 1) ** 4)[..., None] + gloss[..., None]
    sprite = np.dstack([shaded, 255 * (0.5 + (1 - distance) * b / 2)]).clip(0, 255).astype(np.uint8)
    return cv2.GaussianBlur(sprite, (0, 0), 1)
