"""Short clips staged from stills and thinned videos: a target among look-alikes and occluders."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import Field

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.polygons import box_corners
from keepsight.geometry.windows import PADDING_COLOUR
from keepsight.training.data.instances import Instance, Matte, rounded_outline
from keepsight.training.data.library import Library, any_of, neighbour
from keepsight.training.data.photometry import Camera, harsh_conditions, motion_blur, random_colours
from keepsight.training.data.warps import Warp, random_linear

MIN_VISIBLE_SHARE = 0.25  # a target with less of itself in view counts as absent


@dataclass(frozen=True)
class Staging:
    """Probabilities of the ways to stage a clip."""

    pasted: float = 0.35  # a target that has a mask is cut out and put on another picture
    pasted_large: float = 0.85  # the same, for one that fills most of a still
    part: float = 0.2  # a part of the object is the target
    look_alike: float = 0.5  # each further object is the target's recoloured twin or one of its kind
    crowding: float = 0.0  # a twin is nearly of the same colours, and close by
    spun: Annotated[float, Field(ge=0, le=0.7)] = 0.15  # a target with a mask turns by any angle after the first frame
    occluded: float = 0.2  # something passes in front of the target in a search frame
    absent: float = 0.1  # the target is covered or gone in a search frame
    impostor: float = 0.0  # another object then stands in its place
    black_padding: float = 0.0  # what lies beyond the picture is black, as in most published crops, and not grey
    familiar: float = 0.0  # a look-alike, an occluder or an impostor is another object of the target's own picture
    limbless: float = 0.0  # the box is around the target's body, as people draw it, and not around all of its mask
    harsh: float = 0.0  # a later frame has haze, glare, noise or debris


# What a view's window is aimed at: the target, another object of its picture, or the target with what is next to it.
Focus = Literal["target", "neighbour", "both"]


class View(NamedTuple):
    image: Image
    box: Box  # in fractions of the image
    visible: bool
    mask: Image | None  # (size, size) bytes, 255 where the target shows; None where only its box is known


class Extra(NamedTuple):
    """An object beside the target."""

    instance: Instance
    outline: Floats  # of the part that is placed and sized like the target
    pose: Floats
    colours: Floats
    place: Floats
    scale: float
    in_front: bool


class Scene:
    """One clip. Its frame 0 differs from the later ones as a video's first frame does; those follow each other."""

    def __init__(self, rng: Generator, library: Library, staging: Staging, frames: int) -> None:
        self._rng, self._library, self._staging = rng, library, staging
        subject, self._instances = library.clip(rng, frames)
        self.edge_weight, self._still = subject.edge_weight, len(subject.annotations) == 1
        masked = all(instance.alpha is not None for instance in self._instances)
        self._targets = self._instances
        if self._still and rng.random() < staging.part:
            self._targets = [_random_part(rng, self._instances[0])] * frames
        target_side = math.sqrt(Box.around(self._targets[0].outline).area)
        # A target that fills its picture would be found by the padding around it.
        fills_picture = 2.5 * target_side > min(self._instances[0].picture[0].shape[:2])
        pasted = rng.random() < (staging.pasted_large if fills_picture and self._still else staging.pasted)
        self._backdrop = library.cutout(rng).picture if masked and pasted else None
        self._black = _happens(rng, staging.black_padding)
        self._backdrop_seed = int(rng.integers(2**32))
        self._camera = Camera.random(rng, target_side)
        self._bend = rng.choice([0.0, 0.03, 0.07]) if self._still else rng.choice([0.0, 0.03])
        first = random_linear(rng, turn=rng.choice([0.05, 0.15, 1.0], p=[0.5, 0.4, 0.1]), stretch=0.12, mirror=0.5)
        turn = rng.choice([0.08, 0.3, 1.5], p=[0.7 - staging.spun, 0.3, staging.spun]) if masked else 0.06
        later = random_linear(rng, turn=turn, stretch=0.15 if self._still else 0.06, mirror=0.2) @ first
        self._poses = [first] + [random_linear(rng, turn=turn / 3, stretch=0.07) @ later for _ in range(frames - 1)]
        count = rng.integers(1, 5) if self._backdrop is not None else rng.integers(0, 3)
        self._extras = [self._random_extra(subject.kind, later, masked) for _ in range(count)]
        self._body_radius = rng.uniform(1.6, 2.1) if _happens(rng, staging.limbless) else None  # in deviations

    def view(
        self, frame: int, aim: Callable[[Box], Box], size: int, *, searched: bool, focus: Focus = "target"
    ) -> View:
        """Draw a frame through the window that `aim` chooses for the target's box. Only a searched one may lack it."""
        rng, staging, instance, target = self._rng, self._staging, self._instances[frame], self._targets[frame]
        warp = Warp.random(rng, target.outline, self._poses[frame], self._bend)
        box = self._box(target, warp)
        window = aim(box if focus == "target" else self._focused(frame, warp, box, focus))
        absent = searched and rng.random() < staging.absent
        gone = absent and rng.random() < (0.6 if self._backdrop is not None else 0.25)
        if self._backdrop is not None:
            image = self._draw_backdrop(self._backdrop, frame, window, size)
        elif gone and rng.random() < 0.25:
            image = np.full((size, size, 3), rng.choice([0, int(rng.integers(256))]), np.uint8)
        elif gone:
            image = self._draw_backdrop(self._library.cutout(rng).picture, frame, window, size)
        else:
            image = warp.draw(instance.picture, window, size, black=self._black)

        cover = np.zeros((size, size), np.uint8)
        for extra in self._extras:
            if self._backdrop is not None and not extra.in_front:
                self._draw_extra(image, extra, frame, window)
        if self._backdrop is not None and not gone:
            self._paste(image, instance, warp, window, random_colours(rng, 0.08))
        for extra in self._extras:
            if (self._backdrop is None or extra.in_front) and (frame > 0 or np.hypot(*extra.place) > 1.2):
                cover = np.maximum(cover, self._draw_extra(image, extra, frame, window))
        relative = box.relative_to(window)
        if absent and not gone:
            cover = np.maximum(cover, self._draw_screen(image, relative.scaled(*rng.uniform(1.0, 1.8, 2)), window))
        elif frame > 0 and rng.random() < staging.occluded * (1 if searched else 0.4):
            cover = np.maximum(cover, self._draw_occluder(image, box, window))
        if absent and _happens(rng, staging.impostor):
            self._draw_stranger(image, np.add(box.centre, rng.normal(0, 0.15, 2)), rng.uniform(0.8, 1.4), window)
        image = self._camera.shoot(rng, image, relight=0.2 if frame == 0 else 0.04)
        if frame > 0 and _happens(rng, staging.harsh):
            image = harsh_conditions(rng, image)
        if self._backdrop is not None and rng.random() < 0.15:
            _cut_at_frame_edge(rng, image, relative, (0, 0, 0) if self._black else PADDING_COLOUR)
        if gone or _visible_share(relative, cover) < MIN_VISIBLE_SHARE:
            return View(image, relative, False, np.zeros_like(cover))
        mask = None if target.alpha is None else np.minimum(warp.draw_matte(target.alpha, window, size), ~cover)
        return View(image, relative, True, mask)

    def _box(self, target: Instance, warp: Warp) -> Box:
        tight = Box.around(warp.points(target.outline))
        if self._body_radius is None or target.alpha is None:
            return tight
        body = Box.around(warp.points(target.alpha.body())).scaled(self._body_radius, self._body_radius)
        return Box.from_xyxy(*np.maximum(tight[:2], body[:2]), *np.minimum(tight.xyxy[2:], body.xyxy[2:]))

    def _focused(self, frame: int, warp: Warp, box: Box, focus: Focus) -> Box:
        """A box that a tracker could have in place of the target's, by a mistake of identity."""
        rng, instance = self._rng, self._instances[frame]
        real = neighbour(rng, instance, near=focus == "both") if self._backdrop is None else None
        if focus == "both" and self._targets[frame] is not instance:  # from a part to the whole
            real = instance
        if real is not None:
            other = Box.around(warp.points(real.outline))
        elif self._extras:
            other = Box.at(self._extras[0].place, box.w, box.h)
        else:
            other = Box.at(_random_direction(rng) * rng.uniform(1, 3 if focus == "neighbour" else 1.2), box.w, box.h)
        if focus == "neighbour":
            return Box.at(other.centre, *np.sqrt(np.multiply(other[2:], box[2:])))
        limit = box.scaled(3.5, 3.5).xyxy
        corners = np.reshape([box.xyxy, other.xyxy], (4, 2)).clip(limit[:2], limit[2:])
        return Box(*np.add(box, rng.uniform(0.4, 1) * np.subtract(Box.around(corners), box)))

    def _familiar(self) -> Instance | None:
        """Another object of the target's own picture or video: it has the same light, and is often of its kind."""
        if not _happens(self._rng, self._staging.familiar):
            return None
        other = neighbour(self._rng, any_of(self._rng, self._instances))
        if other is None or other.alpha is None:
            return None
        own, box = Box.around(self._instances[0].outline), Box.around(other.outline)
        return other if 0.2 < box.area / own.area < 5 else None

    def _random_extra(self, kind: str, target_pose: Floats, masked: bool) -> Extra:
        rng = self._rng
        pose, colours = random_linear(rng, turn=0.15, stretch=0.12, mirror=0.5), random_colours(rng, 0.2)
        scale = math.exp(rng.normal(0, 0.2))
        distance, anchor = rng.uniform(0.7, 1.8), None
        if (instance := self._familiar()) is not None:
            pose, colours, distance = pose @ target_pose, random_colours(rng, 0.05), rng.uniform(0.5, 1.5)
        elif rng.random() >= self._staging.look_alike:
            instance = self._library.cutout(rng)
        elif masked and (not kind or rng.random() < 0.5):
            frame, crowded = rng.integers(len(self._instances)), rng.random() < self._staging.crowding
            instance, anchor, pose = self._instances[frame], self._targets[frame].outline, pose @ target_pose
            colours = random_colours(rng, 0.3 if crowded else 0.7)
            distance = rng.uniform(0.6, 1.1) if crowded else distance
        else:
            instance = self._library.cutout(rng, kind, other_than=self._instances[0])
        place = _random_direction(rng) * distance * max(1.0, 0.7 * scale)
        return Extra(
            instance, instance.outline if anchor is None else anchor, pose, colours, place, scale, rng.random() < 0.25
        )

    def _draw_backdrop(self, picture: list[Image], frame: int, window: Box, size: int) -> Image:
        # The first frame is mostly somewhere else; the others share a place and drift about it.
        fixed = np.random.default_rng([self._backdrop_seed, frame == 0 and self._rng.random() < 0.6])
        height, width = picture[0].shape[:2]
        side = min(height, width) * fixed.uniform(0.12, 0.35)
        spot = Box.at(fixed.uniform(0.15, 0.85, 2) * (width, height), side, side)
        warp = Warp.random(self._rng, rounded_outline(spot), random_linear(fixed, turn=0.1, stretch=0.1, mirror=0.5), 0)
        return warp.moved(self._rng.normal(0, 0.5, 2)).draw(picture, window, size, reflect=True)

    def _draw_extra(self, image: Image, extra: Extra, frame: int, window: Box) -> Image:
        rng = self._rng
        pose = random_linear(rng, turn=0.1, stretch=0.07) @ extra.pose
        place = extra.place + rng.normal(0, 0.25, 2) if frame > 0 else _random_direction(rng) * np.hypot(*extra.place)
        warp = Warp.random(rng, extra.outline, pose, self._bend).moved(place, extra.scale)
        return self._paste(image, extra.instance, warp, window, extra.colours)

    def _draw_occluder(self, image: Image, box: Box, window: Box) -> Image:
        rng = self._rng
        place = box.centre + _random_direction(rng) * rng.uniform(0.2, 0.7) * (box.w, box.h)
        if rng.random() < 0.35:  # a pole, a rail or a wall
            sides = rng.permutation([rng.uniform(0.15, 0.8), rng.uniform(1.5, 5)]) * (box.w, box.h)
            return self._draw_screen(image, Box.from_centre(*place, *sides).relative_to(window), window)
        return self._draw_stranger(image, place, rng.uniform(0.5, 1.2), window)

    def _draw_stranger(self, image: Image, place: Floats, scale: float, window: Box) -> Image:
        rng, familiar = self._rng, self._familiar()
        instance, change = (self._library.cutout(rng), 1.0) if familiar is None else (familiar, 0.3)
        warp = Warp.random(rng, instance.outline, random_linear(rng, turn=0.5 * change, stretch=0.2 * change), 0)
        return self._paste(image, instance, warp.moved(place, scale), window, random_colours(rng, 0.2 * change))

    def _draw_screen(self, image: Image, area: Box, window: Box) -> Image:
        """Cover `area`, in fractions of the image, with a plain colour or a piece of another picture."""
        rng, size = self._rng, len(image)
        alpha = np.zeros((size, size), np.uint8)
        corners = rounded_outline(area.scaled(1.15, 1.15)) if rng.random() < 0.5 else box_corners(area)
        cv2.fillConvexPoly(alpha, np.round(corners * size).astype(np.int32), (255,))
        if rng.random() < 0.25:
            screen = np.full_like(image, np.clip(rng.uniform(0, 255) + rng.normal(0, 20, 3), 0, 255))
        else:
            screen = self._draw_backdrop(self._library.cutout(rng).picture, 1, window, size)
        _blend(image, screen, cv2.blur(alpha, (2, 2)))
        return alpha

    def _paste(self, image: Image, instance: Instance, warp: Warp, window: Box, colours: Floats) -> Image:
        assert instance.alpha is not None
        alpha = warp.draw_matte(instance.alpha, window, len(image))
        layer = cv2.transform(warp.draw(instance.picture, window, len(image), reflect=True), colours)
        if self._rng.random() < 0.12:
            kernel = motion_blur(self._rng, self._rng.uniform(3, 14))
            layer, alpha = cv2.filter2D(layer, -1, kernel), cv2.filter2D(alpha, -1, kernel)
        _blend(image, layer, alpha)
        return alpha


def _happens(rng: Generator, probability: float) -> bool:
    """What is turned off draws no number, so the recipes that leave it off keep their samples."""
    return probability > 0 and rng.random() < probability


def _blend(image: Image, layer: Image, alpha: Image) -> None:
    weight = alpha.astype(np.float32) / 255
    image[:] = cv2.blendLinear(layer, image, weight, 1 - weight)


def _random_direction(rng: Generator) -> Floats:
    angle = rng.uniform(0, 2 * math.pi)
    return np.array([math.cos(angle), math.sin(angle)])


def _random_part(rng: Generator, instance: Instance) -> Instance:
    """A piece of the object, often its top, where a head would be."""
    whole = Box.around(instance.outline)
    if instance.alpha is None or min(whole.w, whole.h) < 40:
        return instance
    rows, columns = np.nonzero(instance.alpha.levels[0][::2, ::2])
    side = math.sqrt(4 * len(rows)) * rng.uniform(0.3, 0.6)
    w, h = side * np.exp(rng.normal(0, 0.2, 2))
    if rng.random() < 0.5:
        x, y = 2 * columns[rows <= rows[0] + h / 4].mean(), 2 * rows[0] + 0.45 * h
    else:
        chosen = rng.integers(len(rows))
        x, y = 2 * columns[chosen], 2 * rows[chosen]
    piece = np.zeros_like(instance.alpha.levels[0])
    cv2.fillConvexPoly(piece, rounded_outline(Box.from_centre(x, y, w, h)).round().astype(np.int32), (255,))
    piece &= instance.alpha.levels[0]
    if cv2.countNonZero(piece) < 150:
        return instance
    matte = Matte.of(piece, instance.alpha.corner)
    return Instance(instance.picture, matte, matte.outline())


def _cut_at_frame_edge(rng: Generator, image: Image, target: Box, colour: tuple[int, ...]) -> None:
    """Pad one side beyond the target, as the edge of a video does."""
    left, top, right, bottom = np.clip(target.xyxy, 0, 1) * len(image)
    gap = rng.uniform(0, 40)
    sides = (
        np.s_[:, : max(0, int(left - gap))],
        np.s_[: max(0, int(top - gap))],
        np.s_[:, math.ceil(right + gap) :],
        np.s_[math.ceil(bottom + gap) :],
    )
    image[sides[rng.integers(4)]] = colour


def _visible_share(box: Box, cover: Image) -> float:
    """The share of the box's middle that is inside the image and not covered."""
    size, middle = len(cover), box.scaled(0.8, 0.8)
    left, top, right, bottom = np.round(np.clip(middle.xyxy, 0, 1) * size).astype(int)
    return float((cover[top:bottom, left:right] < 128).sum() / (middle.area * size**2))
