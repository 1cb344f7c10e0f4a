"""A pretrained backbone's tensors, under our names and in our shapes."""

import math
from collections.abc import Mapping

import torch
from timm.layers import resample_patch_embed
from torch import Tensor
from torch.nn import functional

from keepsight.errors import InputError
from keepsight.weights.backbone_keys import LAYOUTS
from keepsight.weights.hub import download_tensors

_PARTS = (("query", "key", "value"), ("q", "k", "v"))


def backbone_tensors(source: str, wanted: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Values for the `wanted` tensors, from a hub model or a file in any known layout, resized to fit."""
    published = download_tensors(source)
    keys = [key for key in wanted if not key.endswith("num_batches_tracked")]
    attempts = (
        {key: _fitted(key, _lookup(layout.stored_name(key), published), wanted[key].shape) for key in keys}
        for layout in LAYOUTS
    )
    best = max(({key: value for key, value in each.items() if value is not None} for each in attempts), key=len)
    best = {key: torch.ones_like(wanted[key]) for key in keys if key.endswith(".gamma")} | best  # no layer scale
    if lacking := [key for key in keys if key not in best]:
        raise InputError(f"{source} is not the backbone that this model needs: nothing in it fits {lacking[0]}")
    table = next((value for key, value in published.items() if key.endswith("embeddings.position_embeddings")), None)
    if table is not None and "class_token" in best:  # our resized tables have no row for that token
        best["class_token"] = best["class_token"] + table[:, :1]
    return best


def _lookup(name: str, published: Mapping[str, Tensor]) -> Tensor | None:
    if "*" not in name:
        return published.get(name)
    spellings = ([name.replace("*", part) for part in parts] for parts in _PARTS)
    return next((torch.cat([published[part] for part in parts]) for parts in spellings if parts[0] in published), None)


def _fitted(key: str, tensor: Tensor | None, shape: torch.Size) -> Tensor | None:
    if key == "patches.weight" and tensor is not None and tensor.shape[:2] == shape[:2] and tensor.shape != shape:
        return resample_patch_embed(tensor.float(), list(shape[2:]))
    if tensor is None or tensor.shape[-1:] != shape[-1:]:
        return None
    if key.endswith("_position") and tensor.shape != shape:  # a published table starts with the class token's row
        table, cells = tensor[0, 1:].T, math.isqrt(shape[:-1].numel())
        square = table.unflatten(1, (math.isqrt(table.shape[1]), -1))
        return functional.interpolate(square[None], (cells, cells), mode="bicubic")[0].permute(1, 2, 0).reshape(shape)
    return tensor if tensor.shape == shape else None
