"""How much each of a set of masks overlaps each other."""

import numpy as np

from keepsight.arrays import Array, Floats

SAME = 0.6  # two masks with a greater IoU show one object
INSIDE = 0.8  # a mask with this share of itself in another is a part of it


def shared_areas(masks: Array) -> Floats:
    """The pixels (n, n) that each pair of masks (n, height, width) has in common. The diagonal has their areas."""
    flat = masks.reshape(len(masks), -1).astype(np.float32)
    return flat @ flat.T


def mask_ious(shared: Floats) -> Floats:
    areas = shared.diagonal()
    return shared / np.maximum(areas[:, None] + areas - shared, 1)


def containment(shared: Floats) -> Floats:
    """At [i, j], the share of mask i that lies in mask j."""
    return shared / np.maximum(shared.diagonal()[:, None], 1)
