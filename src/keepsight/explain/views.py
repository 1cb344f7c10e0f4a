"""The parts from which each method builds its views: whose attention to show, and which cells its keys stand for."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from keepsight.arrays import Floats
from keepsight.explain.recording import Look

TOKEN = "Attention from the temporal token"
TEMPLATE_CENTRE = "Attention from the first template's centre"
TARGET = "Attention from the search cell on the target"

Point = tuple[float, float]  # x, y in fractions of the search image


class Panel(NamedTuple):
    """One token's attention in one layer. A part is None where the layer has no such keys."""

    on_templates: Floats | None  # (templates, n, n)
    on_search: Floats | None  # (m, m), NaN at eliminated cells


Views = dict[str, list[Panel]]  # under each title, a panel for each layer


def as_maps(weights: Floats, count: int = 1) -> Floats:
    side = math.isqrt(len(weights) // count)
    return weights.reshape(count, side, side)


def make_panel(look: Look, on_templates: Floats, on_search: Floats) -> Panel:
    return Panel(as_maps(on_templates, len(look.templates)), as_maps(on_search)[0])


def cell_at(point: Point, cells: int) -> int:
    side = math.isqrt(cells)
    column, row = np.clip(np.multiply(point, side), 0, side - 1).astype(int)
    return int(row * side + column)


def token_views(blocks: Iterable[Any], config: Any, look: Look, target: Point) -> Views:
    """Queries are a token and the search cells. Before those, the keys hold each template's cells, last in its part."""
    total = config.search_cells**2

    def panel(weights: Floats) -> Panel:
        on_templates = weights[: -total - 1].reshape(len(look.templates), -1)[:, -(config.template_cells**2) :]
        return make_panel(look, on_templates.ravel(), weights[-total:])

    layers = [look.weights_in(block) for block in blocks]
    queries = {TARGET: 1 + cell_at(target, total), TOKEN: 0}
    return {title: [panel(weights[query]) for weights in layers] for title, query in queries.items()}


def effect_views(look: Look, config: Any) -> Views:
    """Where DPE, MDAE and SDA change the tokens, in the order of their calls. Most trackers have none of them."""
    views: Views = {}
    for name, shares in look.effects:
        maps = as_maps(shares.ravel(), len(shares))
        searched = shares.shape[1] == config.search_cells**2
        title = f"{name}: what it adds to each token of the {'search image' if searched else 'template'}"
        views.setdefault(title, []).append(Panel(None, maps[0]) if searched else Panel(maps, None))
    return dict(sorted(views.items()))
