"""What `keepsight explain` draws of TransT's attention."""

from collections.abc import Iterable
from typing import Any

from keepsight.arrays import Floats
from keepsight.explain.recording import Look
from keepsight.explain.views import TARGET, TEMPLATE_CENTRE, Panel, Point, Views, as_maps, cell_at


def transt_views(model: Any, look: Look, target: Point) -> Views:
    cell, centre = cell_at(target, model.config.search_cells**2), model.config.template_centre

    def maps(layers: Iterable[Any], query: int) -> list[Floats]:
        return [as_maps(look.weights_in(layer)[query]) for layer in layers]

    search, template = model.search_stream, model.template_stream
    own = [*(layer.attends[1] for layer in model.wide.within), *search.within]
    to_search = [*(layer.attends[0] for layer in model.wide.across), *template.across]
    to_template = [*(layer.attends[1] for layer in model.wide.across), *search.across, model.decoder]
    return {
        f"{TARGET}, over the search image": [Panel(None, part[0]) for part in maps(own, cell)],
        f"{TEMPLATE_CENTRE}, over the search image": [Panel(None, part[0]) for part in maps(to_search, centre)],
        f"{TARGET}, over the template (the last layer is the decoder)": [
            Panel(part, None) for part in maps(to_template, cell)
        ],
    }
