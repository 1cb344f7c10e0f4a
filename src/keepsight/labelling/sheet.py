"""A picture to judge a video's labels by."""

import cv2
import numpy as np

from keepsight.arrays import Array, Image
from keepsight.datasets.labels import State, VideoLabels
from keepsight.geometry.boxes import Box
from keepsight.media.footage import Footage
from keepsight.methods.base import Result
from keepsight.tracks.drawing import close_up, draw_caption, draw_region, target_color

TILE, TILES, COLUMNS = 72, 8, 2  # a track's strip has so many crops of that side
OVERVIEWS, MOST_TRACKS = 3, 32
_STRIP_WIDTH, _BAR = TILE * TILES, 6
_STATE_COLORS = np.array([(70, 70, 70), (60, 200, 90), (240, 150, 40)], np.uint8)


def draw_sheet(labels: VideoLabels, footage: Footage) -> Image:
    """Whole frames above a strip of crops for each track. The bar under a strip shows its state in each frame."""
    tracks = _spread(np.arange(len(labels.origins)), MOST_TRACKS)
    seen = labels.states == State.SEEN
    shown = {int(track): _spread(np.flatnonzero(seen & (labels.tracks == track)), TILES) for track in tracks}
    crop_rows = np.array([row for rows in shown.values() for row in rows], int)
    overview_frames = _spread(np.unique(labels.frames) if len(labels.frames) else np.arange(footage.length), OVERVIEWS)
    width = _STRIP_WIDTH * COLUMNS // OVERVIEWS
    overview_size = width, max(min(round(width * footage.height / footage.width), 2 * width), 1)
    crops, overviews = {}, []
    for number in np.union1d(labels.frames[crop_rows], overview_frames):
        image = footage.frame(int(number)).image
        for row in crop_rows[labels.frames[crop_rows] == number]:
            crops[row] = close_up(image, Box(*map(float, labels.boxes[row])), TILE, target_color(labels.tracks[row]))
        if number in overview_frames:
            overviews.append(_overview(image, labels, np.flatnonzero(seen & (labels.frames == number)), overview_size))
    strips = [_strip(labels, track, [crops[row] for row in rows]) for track, rows in shown.items()]
    lines = [overviews, *(strips[first : first + COLUMNS] for first in range(0, len(strips), COLUMNS))]
    sheet = np.concatenate([_side_by_side(line, _STRIP_WIDTH * COLUMNS) for line in lines])
    draw_caption(sheet[:360], "model-labelled", 0, 0, (255, 255, 255))
    return sheet


def _overview(image: Image, labels: VideoLabels, rows: Array, size: tuple[int, int]) -> Image:
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    scale = np.tile(np.divide(size, image.shape[1::-1]), 2)
    for row in rows:
        mask = cv2.resize(labels.mask(row).view(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0
        draw_region(small, Result(Box(*labels.boxes[row] * scale), 1, True, mask), target_color(labels.tracks[row]))
    return small


def _strip(labels: VideoLabels, track: int, crops: list[Image]) -> Image:
    states, rows = np.zeros(labels.shape[0], int), labels.rows(track)
    states[labels.frames[rows]] = labels.states[rows]
    bar = cv2.resize(_STATE_COLORS[states][None], (_STRIP_WIDTH - _BAR, _BAR), interpolation=cv2.INTER_NEAREST)
    strip = np.concatenate([_side_by_side(crops, _STRIP_WIDTH), _side_by_side([bar], _STRIP_WIDTH)])
    draw_caption(strip, f"{track} {labels.origins[track]}", 0, 0, target_color(track))
    return strip


def _side_by_side(images: list[Image], width: int) -> Image:
    joined = np.concatenate(images, 1)
    return np.pad(joined, ((0, 0), (0, width - joined.shape[1]), (0, 0)))


def _spread(items: Array, count: int) -> Array:
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]
