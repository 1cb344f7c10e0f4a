"""What `keepsight explain` draws of STARK's attention."""

from typing import Any

from keepsight.explain.recording import Look
from keepsight.explain.views import TEMPLATE_CENTRE, Point, Views, make_panel


def stark_views(model: Any, look: Look, target: Point) -> Views:
    total = model.config.search_cells**2
    rows = {
        f"Encoder: {TEMPLATE_CENTRE.lower()}": [
            look.weights_in(layer)[model.config.template_centre] for layer in (*model.fusing_blocks, *model.encoder)
        ],
        "Decoder: attention from the target query": [
            look.weights_in(layer.cross_attention)[0] for layer in model.decoder
        ],
    }
    return {
        title: [make_panel(look, row[:-total], row[-total:]) for row in layers]
        for title, layers in rows.items()
        if layers
    }
