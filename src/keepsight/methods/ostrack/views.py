"""What `keepsight explain` draws of OSTrack's attention."""

from typing import Any

import numpy as np

from keepsight.arrays import Array
from keepsight.explain.recording import Look
from keepsight.explain.views import TEMPLATE_CENTRE, TOKEN, Point, Views, make_panel


def ostrack_views(model: Any, look: Look, target: Point) -> Views:
    config, first = model.config, model.leading_tokens
    start, total = first + len(look.templates) * config.template_cells**2, config.search_cells**2
    queries = {TEMPLATE_CENTRE: first + config.template_centre} | ({TOKEN: 0} if first else {})
    views: Views = {title: [] for title in queries}
    alive: Array = np.arange(total)
    survivors = iter(look.survivors)
    for index, block in enumerate(model.backbone.joint_blocks, config.solo_depth):
        for title, query in queries.items():
            weights, on_search = look.weights_in(block)[query], np.full(total, np.nan)
            on_search[alive] = weights[start:]
            views[title].append(make_panel(look, weights[first:start], on_search))
        if index in config.eliminate_in:
            alive = next(survivors, alive)
    return views
