"""For each model, which tokens' attention is worth showing, and which cells of which image its keys stand for."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from keepsight.arrays import Array, Floats
from keepsight.explain.recording import Look
from keepsight.models.keepsight import KeepsightModel
from keepsight.models.mixformer import MixcvtModel, MixvitModel
from keepsight.models.odtrack import OdtrackModel
from keepsight.models.ostrack import OstrackModel
from keepsight.models.simtrack import SimtrackModel
from keepsight.models.stark import StarkModel
from keepsight.models.transt import TranstModel

TOKEN = "Attention from the temporal token"
TEMPLATE_CENTRE = "Attention from the first template's centre"
TARGET = "Attention from the search cell on the target"

Point = tuple[float, float]  # x, y in fractions of the search image


class Panel(NamedTuple):
    """One token's attention in one layer. A part is None where the layer has no such keys."""

    on_templates: Floats | None  # (templates, n, n)
    on_search: Floats | None  # (m, m), NaN at eliminated cells


Views = dict[str, list[Panel]]  # under each title, a panel for each layer


def _squares(weights: Floats, count: int = 1) -> Floats:
    side = math.isqrt(len(weights) // count)
    return weights.reshape(count, side, side)


def _panel(look: Look, on_templates: Floats, on_search: Floats) -> Panel:
    return Panel(_squares(on_templates, len(look.templates)), _squares(on_search)[0])


def _cell_at(point: Point, cells: int) -> int:
    side = math.isqrt(cells)
    column, row = np.clip(np.multiply(point, side), 0, side - 1).astype(int)
    return int(row * side + column)


def _ostrack(model: Any, look: Look, target: Point) -> Views:
    config, first = model.config, model.leading_tokens
    start, total = first + len(look.templates) * config.template_cells**2, config.search_cells**2
    queries = {TEMPLATE_CENTRE: first + config.template_centre} | ({TOKEN: 0} if first else {})
    views: Views = {title: [] for title in queries}
    alive: Array = np.arange(total)
    survivors = iter(look.survivors)
    for index, block in enumerate(model.backbone.blocks):
        for title, query in queries.items():
            weights, on_search = look.weights_in(block)[query], np.full(total, np.nan)
            on_search[alive] = weights[start:]
            views[title].append(_panel(look, weights[first:start], on_search))
        if index in config.eliminate_in:
            alive = next(survivors, alive)
    return views


def _odtrack(model: Any, look: Look, target: Point) -> Views:
    if model.config.attention == "concatenated":
        return _ostrack(model, look, target)
    return _token_views(model.backbone.blocks, model.config, look, target)


def _keepsight(model: Any, look: Look, target: Point) -> Views:
    return _token_views(model.backbone.blocks[model.config.solo_depth :], model.config, look, target)


def _token_views(blocks: Iterable[Any], config: Any, look: Look, target: Point) -> Views:
    """Queries are a token and the search cells. Before those, the keys hold each template's cells, last in its part."""
    total = config.search_cells**2

    def panel(weights: Floats) -> Panel:
        on_templates = weights[: -total - 1].reshape(len(look.templates), -1)[:, -(config.template_cells**2) :]
        return _panel(look, on_templates.ravel(), weights[-total:])

    layers = [look.weights_in(block) for block in blocks]
    queries = {TARGET: 1 + _cell_at(target, total), TOKEN: 0}
    return {title: [panel(weights[query]) for weights in layers] for title, query in queries.items()}


def _stark(model: Any, look: Look, target: Point) -> Views:
    total = model.config.search_cells**2
    rows = {
        f"Encoder: {TEMPLATE_CENTRE.lower()}": [
            look.weights_in(layer)[model.config.template_centre] for layer in model.encoder
        ],
        "Decoder: attention from the target query": [
            look.weights_in(layer.cross_attention)[0] for layer in model.decoder
        ],
    }
    return {title: [_panel(look, row[:-total], row[-total:]) for row in layers] for title, layers in rows.items()}


def _transt(model: Any, look: Look, target: Point) -> Views:
    cell, centre = _cell_at(target, model.config.search_cells**2), model.config.template_centre

    def maps(layers: Iterable[Any], query: int) -> list[Floats]:
        return [_squares(look.weights_in(layer)[query]) for layer in layers]

    search, template = model.search_stream, model.template_stream
    return {
        f"{TARGET}, over the search image": [Panel(None, part[0]) for part in maps(search.within, cell)],
        f"{TEMPLATE_CENTRE}, over the search image": [Panel(None, part[0]) for part in maps(template.across, centre)],
        f"{TARGET}, over the template (the last layer is the decoder)": [
            Panel(part, None) for part in maps([*search.across, model.decoder], cell)
        ],
    }


def _mixformer(blocks: Iterable[Any], key_stride: int, look: Look, target: Point) -> Views:
    panels = []
    for weights in map(look.weights_in, blocks):
        row = weights[_cell_at(target, len(weights))]
        search_keys = math.ceil(math.isqrt(len(weights)) / key_stride) ** 2
        panels.append(_panel(look, row[:-search_keys], row[-search_keys:]))
    return {TARGET: panels}


def _mixvit(model: Any, look: Look, target: Point) -> Views:
    return _mixformer(model.backbone.blocks, 1, look, target)


def _mixcvt(model: Any, look: Look, target: Point) -> Views:
    return _mixformer([block for stage in model.backbone for block in stage.blocks], 2, look, target)


def _simtrack(model: Any, look: Look, target: Point) -> Views:
    config = model.config
    end = config.template_cells**2  # the class token follows
    rows = [look.weights_in(block)[config.template_centre] for block in model.backbone.blocks]
    return {TEMPLATE_CENTRE: [_panel(look, row[:end], row[end + 1 :][: config.search_cells**2]) for row in rows]}


VIEWS: dict[type, Callable[[Any, Look, Point], Views]] = {
    KeepsightModel: _keepsight,
    OstrackModel: _ostrack,
    OdtrackModel: _odtrack,
    StarkModel: _stark,
    TranstModel: _transt,
    MixvitModel: _mixvit,
    MixcvtModel: _mixcvt,
    SimtrackModel: _simtrack,
}
