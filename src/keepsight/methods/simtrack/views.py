"""What `keepsight explain` draws of SimTrack's attention."""

from typing import Any

from keepsight.explain.recording import Look
from keepsight.explain.views import TEMPLATE_CENTRE, Point, Views, make_panel


def simtrack_views(model: Any, look: Look, target: Point) -> Views:
    config = model.config
    end = config.template_cells**2  # the class token follows
    rows = [look.weights_in(block)[config.template_centre] for block in model.backbone.blocks]
    return {TEMPLATE_CENTRE: [make_panel(look, row[:end], row[end + 1 :][: config.search_cells**2]) for row in rows]}
