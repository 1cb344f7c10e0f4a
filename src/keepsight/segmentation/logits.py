"""From coarse logits that cover a whole frame to the object's box and mask in that frame."""

import cv2
import numpy as np

from keepsight.arrays import Floats, Mask
from keepsight.geometry.boxes import Box
from keepsight.geometry.masks import mask_box, pixel_span

SPECK = 0.1  # a piece of a mask under this share of its largest piece


def without_specks(logits: Floats) -> Floats:
    """In float32. One stray cell far from the object would stretch its box across the frame."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    specks = (pieces > 0) & (areas < SPECK * areas[1:].max(initial=0))[pieces]
    return np.where(specks, -logits, logits).astype(np.float32)


def boxed_mask(logits: Floats, width: int, height: int) -> tuple[Box, Mask] | None:
    """The box, in whole pixels of a frame of that size, and the mask within it. None if no pixel is on the object."""
    if (cells := mask_box(logits > 0)) is None:
        return None
    # Only the surroundings of the object are enlarged, so that the cost does not grow with the frame.
    scale = np.divide((width, height), logits.shape[::-1])
    corners = np.add(cells.xyxy, (-1, -1, 1, 1)) * np.tile(scale, 2)
    rows, columns = pixel_span(Box.from_xyxy(*corners), (height, width))
    size = int(columns.stop - columns.start), int(rows.stop - rows.start)
    if not min(size):
        return None
    to_logits = np.column_stack([np.diag(1 / scale), (columns.start + 0.5, rows.start + 0.5) / scale - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    mask = cv2.warpAffine(logits, to_logits, size, flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0
    if (inner := mask_box(mask)) is None:
        return None
    box = inner._replace(x=inner.x + int(columns.start), y=inner.y + int(rows.start))
    return box, mask[pixel_span(inner, mask.shape)]
