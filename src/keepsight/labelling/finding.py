"""Choosing objects worth following in one frame, without a detector."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional

from keepsight.arrays import Array, Floats, Image
from keepsight.labelling.following import Shot, bounded_logits
from keepsight.labelling.overlaps import INSIDE, SAME, containment, mask_ious, shared_areas

MIN_QUALITY, MIN_STABILITY = 0.55, 0.7
MIN_AREA, MAX_AREA = 0.0008, 0.3  # shares of the frame
PART_SHARE = 0.25  # of the objects chosen, at most
MIN_MERIT = 0.2
MOST_CANDIDATES = 200
BRISK = 0.005  # a share of the frame, moved from one frame to the next
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Find(NamedTuple):
    logits: Floats  # (n, n)
    whole: int | None  # the object that it is a part of, counting those that were taken and then the finds


def find_objects(shot: Shot, frame: int, grid: int, taken: Array, count: int) -> list[Find]:
    """Up to `count` objects that differ from the masks (objects, n, n) that are `taken`."""
    neighbour = frame + 1 if frame + 1 < len(shot) else max(frame - 1, 0)
    motion = own_motion(shot.images[frame], shot.images[neighbour], shot.model.size // 4)
    logits, confidence, looks = _candidates(shot, frame, _prompts(grid, motion) * shot.model.size)
    if not len(logits):
        return []
    masks = logits > 0
    moving = np.array([min(motion[mask].mean() / BRISK, 1) for mask in masks])
    small = cv2.resize(shot.images[frame], motion.shape, interpolation=cv2.INTER_AREA)
    edges = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, _NEIGHBOURS).max(2)
    shapes = np.array([thingness(mask) * _contrast(mask, edges) for mask in masks])
    merits = np.sqrt(confidence) * shapes * (0.6 + 1.2 * moving)
    return [Find(logits[index], whole) for index, whole in choose(masks, merits, looks @ looks.T, taken, count)]


def choose(masks: Array, merits: Floats, likeness: Floats, taken: Array, count: int) -> list[tuple[int, int | None]]:
    """Pick masks one by one, the best first, favouring look-alikes. Returns each one's index and its whole.

    Args:
        likeness: (masks, masks), the cosines between their features.
    """
    everything = np.concatenate([taken, masks])
    shared = shared_areas(everything)
    areas, ious, inside = shared.diagonal(), mask_ious(shared), containment(shared)
    own = slice(len(taken), None)
    size_ratios = np.minimum.outer(areas[own], areas[own]) / np.maximum.outer(areas[own], areas[own])
    alike = ((likeness - 0.5) / 0.3).clip(0, 1) * (size_ratios > 0.3) * (shared[own, own] == 0)
    # A candidate that stands for a taken object passes its look-alikes on to it.
    picked: Array = ious[own, : len(taken)].max(1, initial=0) > SAME
    # What lies in a larger thing of merit waits for that, so that people come before their shirts.
    within = (inside[own, own] > INSIDE) & (ious[own, own] < SAME) & (merits > 0.6 * merits[:, None])
    held = list(range(len(taken)))
    chosen: list[tuple[int, int | None]] = []
    while len(chosen) < count:
        is_part = (inside[own][:, held] > INSIDE).any(1)
        straddles = ((inside[own][:, held] > 0.3).any(1) & ~is_part) | (inside[held][:, own] > 0.3).any(0)
        parts_left = sum(whole is not None for _, whole in chosen) < round(PART_SHARE * count)
        free = ~straddles & (ious[own][:, held] < 0.5).all(1) & (parts_left | ~is_part) & (merits > MIN_MERIT)
        if not free.any():
            break
        # The first few of a kind gain; a wall of identical windows does not take every place.
        kin = alike[:, picked].sum(1)
        gain = 1 + 0.3 * alike.max(1) + 0.6 * np.minimum(kin, 1) - 0.3 * np.maximum(kin - 2, 0)
        scores = merits * np.maximum(gain, 0.4) * np.where((within & free).any(1), 0.3, 1)
        best = int(np.where(free, scores, -1).argmax())
        wholes = np.flatnonzero(inside[len(taken) + best, held] > INSIDE)
        chosen.append((best, int(wholes[0]) if len(wholes) else None))
        held.append(len(taken) + best)
        picked[best] = True
    return chosen


def thingness(mask: Array) -> float:
    """From 0 to 1: high for a compact mask of some size, and low for sky, road or wall, which run off the frame."""
    pixels = mask.astype(np.uint8)
    _, _, width, height = cv2.boundingRect(pixels)
    area, side = int(pixels.sum()), len(mask)
    _, _, pieces, _ = cv2.connectedComponentsWithStats(pixels)
    in_one_piece = pieces[1:, cv2.CC_STAT_AREA].max() / area
    borders = [mask[:2].any(0), mask[-2:].any(0), mask[:, :2].any(1), mask[:, -2:].any(1)]
    on_border = sum(int(border.sum()) for border in borders) / (2 * (width + height))
    enclosed = max(1 - 2.5 * on_border, 0) * (0.3 if width > 0.75 * side else 1)
    compact = min(area / (width * height) / 0.35, 1) * min(4 * min(width, height) / max(width, height), 1)
    sizeable = min(area / side**2 / 0.006, 1) ** 0.35
    return float(in_one_piece**2 * enclosed * compact * sizeable)


def _contrast(mask: Array, edges: Array) -> float:
    """From 0 to 1: low for a patch that nothing in the picture sets off from its surroundings."""
    rim = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, _NEIGHBOURS) > 0
    return min(float(np.median(edges[rim])) / 35, 1)


def own_motion(image: Image, other: Image, side: int) -> Floats:
    """How far each of (side, side) cells moves between two frames, apart from the camera, as a share of the frame."""
    first, second = (
        cv2.resize(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY), (256, 256), interpolation=cv2.INTER_AREA)
        for each in (image, other)
    )
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(first, second, None)  # type: ignore[call-overload]
    points = np.stack(np.meshgrid(np.arange(256), np.arange(256)), -1).astype(np.float32)
    sparse = np.s_[4::8, 4::8]
    camera, _ = cv2.findHomography(points[sparse].reshape(-1, 2), (points + flow)[sparse].reshape(-1, 2), cv2.LMEDS)
    expected = points if camera is None else cv2.perspectiveTransform(points, camera)
    distances = np.linalg.norm(points + flow - expected, axis=-1) / 256
    # A logo moves against a panning scene, but does not change from frame to frame.
    distances *= np.minimum(cv2.blur(cv2.absdiff(first, second).astype(np.float32), (5, 5)) / 8, 1)
    return cv2.resize(distances, (side, side), interpolation=cv2.INTER_AREA)


def _prompts(grid: int, motion: Floats) -> Floats:
    """Points (n, 2) in fractions of the frame: a grid, and the peaks of motion, as small things fall through a grid."""
    steps = (np.arange(grid) + 0.5) / grid
    rows, columns = np.nonzero((motion == cv2.dilate(motion, np.ones((5, 5), np.uint8))) & (motion > BRISK / 3))
    peaks = (np.stack([columns, rows], 1)[np.argsort(-motion[rows, columns])[: 2 * grid]] + 0.5) / len(motion)
    return np.concatenate([np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2), peaks], dtype=np.float32)


def _candidates(shot: Shot, frame: int, prompts: Floats) -> tuple[Floats, Floats, Floats]:
    """Stable, distinct masks at the points: their logits, confidences, and features of unit length."""
    features = shot.features(slice(frame, frame + 1))
    batches = shot.tensor(prompts).split(8 if shot.device.type == "cpu" else 128)
    kept_logits, kept_confidence = [], []
    for points in batches:
        found = shot.model.masks_at_points(features, points)
        area = (found.logits > 0).float().mean((1, 2))
        stability = (found.logits > 1).sum((1, 2)) / (found.logits > -1).sum((1, 2)).clamp(min=1)
        good = (found.quality > MIN_QUALITY) & (stability > MIN_STABILITY) & (area > MIN_AREA) & (area < MAX_AREA)
        kept_logits.append(bounded_logits(found)[good])
        kept_confidence.append((found.quality * stability)[good])
    confidence, order = torch.cat(kept_confidence).sort(descending=True)
    logits = torch.cat(kept_logits)[order]
    if not len(logits):
        return np.zeros((0, 0, 0)), np.zeros(0), np.zeros((0, 0))
    with torch.autocast(shot.device.type, enabled=False):  # the counts of pixels must be exact
        masks = (logits > 0).float()
        ious = mask_ious((masks.flatten(1) @ masks.flatten(1).T).cpu().numpy())
        distinct: list[int] = []
        for index in range(len(ious)):
            if len(distinct) < MOST_CANDIDATES and not (ious[index, distinct] > 0.75).any():
                distinct.append(index)
        kept = shot.tensor(np.array(distinct))
        cells = features.coarse[0].flatten(1).float()
        weights = functional.avg_pool2d(masks[kept][:, None], 4).flatten(1)
        looks = functional.normalize(weights @ (cells - cells.mean(1, keepdim=True)).T)
    return logits[kept].cpu().numpy(), confidence[kept].cpu().numpy(), looks.cpu().numpy()
