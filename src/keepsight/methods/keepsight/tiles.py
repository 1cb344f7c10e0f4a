"""Where to look for a lost target: first where the frame resembles a thumbnail of it, and in time everywhere."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.geometry.boxes import Box
from keepsight.geometry.windows import sample_window

STRIDE = 0.6  # of a window's side, so that a target on the edge of one lies inside the next
THUMBNAIL_SIDES = 4, 6  # px, at least and at most
PIXELS_A_FRAME = 300_000  # that are compared with the thumbnail; a tiny target's frame takes several turns
NOISE = 5.0  # grey levels, within which all fits are equally good
FORGETTING = 12  # searches after which a searched tile is half as eligible as a new one


class Thumbnail(NamedTuple):
    """Of the box alone, since the target may come back on another background."""

    colours: Image

    @classmethod
    def of(cls, frame: Image, box: Box) -> Self:
        return cls(sample_window(frame, box, 4 * THUMBNAIL_SIDES[1]))

    def distances(self, picture: Image, side: int) -> Floats:
        """How badly (rows, columns) it fits when it is `side` px wide and centred on each pixel, in grey levels.

        That is the root mean square difference, lowered where the fit is better than close by. A plain area of the
        target's mean colour would otherwise fit better than a target whose edges blend with a new background.
        """
        small = cv2.resize(self.colours, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
        channels = cv2.split(picture.astype(np.float32))
        # The square is expanded into filters, which for so small a kernel is five times faster than `matchTemplate`.
        energy = np.add.reduce([channel * channel for channel in channels])
        squares: Floats = np.asarray(cv2.boxFilter(energy, -1, (side, side), normalize=False))
        for channel, kernel in zip(channels, cv2.split(small), strict=True):
            squares += np.asarray(cv2.filter2D(channel, -1, -2 * kernel))
        differences = np.sqrt(np.maximum(squares + np.square(small).sum(), 0) / small.size) + NOISE
        return differences * np.square(differences / np.asarray(cv2.blur(differences, (3 * side, 3 * side))))


class Tiles:
    """The frame as a grid of tiles that each fit in a window of the network, in the order in which to search them."""

    def __init__(self, thumbnail: Thumbnail, last: Box, window: Box, width: int, height: int) -> None:
        self._thumbnail, self._last = thumbnail, last
        self._grid = math.ceil(height / (STRIDE * window.h)), math.ceil(width / (STRIDE * window.w))
        self._tile_size = np.array([width / self._grid[1], height / self._grid[0]])
        thumbnail_size = np.array(last[2:])
        self._side = int(
            np.clip(math.sqrt(PIXELS_A_FRAME * thumbnail_size.prod() / (width * height)), *THUMBNAIL_SIDES)
        )
        self._tile_pixels = np.ceil(self._tile_size * self._side / thumbnail_size).astype(int)
        self._band = max(1, int(PIXELS_A_FRAME / (self._grid[1] * self._tile_pixels.prod())))  # rows of tiles
        self._next_row = min(self._grid[0] - 1, int(last.centre[1] / self._tile_size[1])) // self._band * self._band
        columns, rows = np.meshgrid(*map(np.arange, self._grid[::-1]))
        self._places = ((np.stack([columns, rows], -1) + 0.5) * self._tile_size).astype(np.float32)
        self._distances = np.full(self._grid, 255, np.float32)
        self._searched = np.full(self._grid, -np.inf, np.float32)  # the turn in which each tile was
        reach = np.hypot(*np.moveaxis((self._places - last.centre) / window[2:], -1, 0))
        self._nearness = (1 + 1 / (1 + reach)).astype(np.float32)
        self._turn = 0

    def scan(self, frame: Image) -> None:
        """Compare the next band of tiles with the thumbnail, and note each tile's best place."""
        first = max(0, self._next_row)
        count, (tile_w, tile_h) = min(self._band, self._grid[0] - first), self._tile_pixels
        self._next_row = (first + count) % self._grid[0]
        top, bottom = (round(row * self._tile_size[1]) for row in (first, first + count))
        doubled = cv2.resize(frame[top:bottom], (2 * self._grid[1] * tile_w, 2 * count * tile_h))
        picture = cv2.resize(doubled, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        distances = self._thumbnail.distances(picture, self._side)
        tiles = distances.reshape(count, tile_h, -1, tile_w).swapaxes(1, 2).reshape(count, self._grid[1], -1)
        y, x = np.divmod(tiles.argmin(-1), tile_w)
        corners = np.stack(np.meshgrid(np.arange(self._grid[1]), np.arange(first, first + count)), -1)
        self._places[first : first + count] = (corners + np.stack([x, y], -1) / self._tile_pixels) * self._tile_size
        self._distances[first : first + count] = tiles.min(-1)

    def next_place(self) -> Box:
        """Where the target should be sought next. That tile then has to wait, so that every tile has its turn."""
        waited = np.minimum(self._turn - self._searched, 4 * self._searched.size + FORGETTING)
        eligibility = waited / (waited + FORGETTING) + waited / self._searched.size
        tile = np.unravel_index((eligibility * self._nearness / self._distances).argmax(), self._grid)
        self._searched[tile] = self._turn
        self._turn += 1
        return Box.at(self._places[tile], self._last.w, self._last.h)
