"""What `keepsight explain` draws of MixFormer's attention."""

import math
from collections.abc import Iterable
from typing import Any

from keepsight.explain.recording import Look
from keepsight.explain.views import TARGET, Point, Views, cell_at, make_panel


def _mixformer(blocks: Iterable[Any], key_stride: int, look: Look, target: Point) -> Views:
    panels = []
    for weights in map(look.weights_in, blocks):
        row = weights[cell_at(target, len(weights))]
        search_keys = math.ceil(math.isqrt(len(weights)) / key_stride) ** 2
        panels.append(make_panel(look, row[:-search_keys], row[-search_keys:]))
    return {TARGET: panels}


def mixvit_views(model: Any, look: Look, target: Point) -> Views:
    return _mixformer(model.backbone.blocks, 1, look, target)


def mixcvt_views(model: Any, look: Look, target: Point) -> Views:
    return _mixformer([block for stage in model.backbone for block in stage.blocks], 2, look, target)
