"""A pretrained backbone's values under our names and in our shapes. It needs no PyTorch."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from keepsight.arrays import Array
from keepsight.errors import InputError
from keepsight.weights.backbone_keys import LAYOUTS

Shape = tuple[int, ...]
_PARTS = (("query", "key", "value"), ("q", "k", "v"))


def backbone_arrays(source: str, published: Mapping[str, Array], wanted: Mapping[str, Shape]) -> dict[str, Array]:
    """Values of the `wanted` shapes, from those `published` by `source` in any known layout, resized to fit."""
    keys = [key for key in wanted if not key.endswith("num_batches_tracked")]
    attempts = (
        {key: _fitted(key, _lookup(layout.stored_name(key), published), wanted[key]) for key in keys}
        for layout in LAYOUTS
    )
    best = max(({key: value for key, value in each.items() if value is not None} for each in attempts), key=len)
    best = {key: np.ones(wanted[key], np.float32) for key in keys if key.endswith(".gamma")} | best  # no layer scale
    if lacking := [key for key in keys if key not in best]:
        raise InputError(f"{source} is not the backbone that this model needs: nothing in it fits {lacking[0]}")
    table = next((value for key, value in published.items() if key.endswith("embeddings.position_embeddings")), None)
    if table is not None and "class_token" in best:  # our resized tables have no row for that token
        best["class_token"] = best["class_token"] + table[:, :1]
    return best


def _lookup(name: str, published: Mapping[str, Array]) -> Array | None:
    if "*" not in name:
        return published.get(name)
    spellings = ([name.replace("*", part) for part in parts] for parts in _PARTS)
    return next(
        (np.concatenate([published[part] for part in parts]) for parts in spellings if parts[0] in published), None
    )


def _fitted(key: str, array: Array | None, shape: Shape) -> Array | None:
    if key == "patches.weight" and array is not None and array.shape[:2] == shape[:2] and array.shape != shape:
        import torch  # only training meets a backbone with another size of patch
        from timm.layers import resample_patch_embed

        return resample_patch_embed(torch.from_numpy(array), list(shape[2:])).numpy()
    if array is None or array.shape[-1:] != shape[-1:]:
        return None
    if key.endswith("_position") and array.shape != shape:
        side, cells = (math.isqrt(math.prod(each[:-1])) for each in (array.shape, shape))
        table = array.reshape(-1, shape[-1])[-(side**2) :]  # without the class token's row, if it starts with one
        squares = table.T.reshape(-1, side, side).astype(np.float32)
        resized = [cv2.resize(square, (cells, cells), interpolation=cv2.INTER_CUBIC) for square in squares]
        return np.stack(resized, -1).reshape(shape)
    return array if array.shape == shape else None
