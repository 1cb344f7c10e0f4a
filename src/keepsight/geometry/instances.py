"""Masks as annotation formats want them: one object to a pixel, and one polygon to an object."""

from collections.abc import Sequence

import cv2
import numpy as np

from keepsight.arrays import Floats
from keepsight.geometry.regions import RunLengthMask


def without_overlaps(masks: Sequence[RunLengthMask | None]) -> list[RunLengthMask | None]:
    """A shared pixel goes to the smaller mask, so that a face is not swallowed by its person. Of equals, the later."""
    separate = list(masks)
    present = {place: mask for place, mask in enumerate(masks) if mask is not None and mask.w}
    if len(present) < 2:
        return separate
    taken = np.zeros(np.max([(mask.y + mask.h, mask.x + mask.w) for mask in present.values()], 0), bool)
    for place, mask in sorted(present.items(), key=lambda item: (item[1].runs[1::2].sum(), -item[0])):
        pixels, window = mask.pixels(), taken[mask.y : mask.y + mask.h, mask.x : mask.x + mask.w]
        if (pixels & window).any():
            rest = RunLengthMask.encode(pixels & ~window)
            separate[place] = rest._replace(x=rest.x + mask.x, y=rest.y + mask.y)
        window |= pixels
    return separate


def single_polygon(mask: RunLengthMask) -> Floats:
    """Points (n, 2) around exactly the mask's pixel centres. Lines without width lead to other pieces and to holes."""
    if not mask.w:
        return np.zeros((0, 2))
    # OpenCV follows the centres of the outermost pixels. At twice the size, these lie between ours and the edge.
    doubled = mask.pixels().view(np.uint8).repeat(2, 0).repeat(2, 1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    main, *others = sorted((contour[:, 0] for contour in contours), key=len, reverse=True)
    detours = [[point[None]] for point in main]
    for other in others:
        near = np.square(main - other.mean(0)).sum(1).argmin()
        entry = np.square(other - main[near]).sum(1).argmin()
        detours[near] += [other[entry:], other[: entry + 1], main[near, None]]
    points = np.concatenate([part for detour in detours for part in detour]) if others else main
    return (points + 0.5) / 2 + (mask.x, mask.y)
