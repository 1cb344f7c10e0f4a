"""A track that was made on one copy of a video, moved to a copy of another size."""

import dataclasses

import cv2
import numpy as np

from keepsight.arrays import Array, Floats
from keepsight.errors import InputError
from keepsight.formats.track_csv import TrackRow
from keepsight.geometry.boxes import Box

Size = tuple[int, int]  # width and height
_ROUNDING = 2  # pixels of the smaller copy; encoders make its sides even


def scaled_row(row: TrackRow, made_on: Size | None, wanted: Size | None) -> TrackRow:
    """The row as it is if either size is unknown."""
    if made_on is None or wanted is None or made_on == wanted:
        return row
    factors = scale_factors(made_on, wanted)
    box = Box(*(np.tile(factors, 2) * row.box).tolist())
    polygon = None if row.polygon is None else row.polygon * factors
    return dataclasses.replace(row, box=box, polygon=polygon, frame_size=wanted)


def scale_factors(made_on: Size, wanted: Size) -> Floats:
    """(2,), for x and y. A copy of another shape was cropped, padded or turned, and is refused."""
    (width, height), (large_width, large_height) = sorted([made_on, wanted])
    if abs(width * large_height - height * large_width) > _ROUNDING * max(large_width, large_height):
        old, new = ("{}x{}".format(*size) for size in (made_on, wanted))
        raise InputError(f"the track was made on frames of {old}, and {new} is another aspect ratio")
    return np.divide(wanted, made_on)


def scaled_labels(labels: Array, wanted: Size | None) -> Array:
    """A map (height, width) of the targets' numbers."""
    if wanted is None or labels.shape == wanted[::-1]:
        return labels
    return cv2.resize(labels, wanted, interpolation=cv2.INTER_NEAREST_EXACT)
