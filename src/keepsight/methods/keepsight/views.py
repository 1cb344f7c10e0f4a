"""What `keepsight explain` draws of the default tracker's attention."""

from typing import Any

from keepsight.explain.recording import Look
from keepsight.explain.views import (
    Point,
    Views,
    token_views,
)


def keepsight_views(model: Any, look: Look, target: Point) -> Views:
    return token_views(model.backbone.blocks[model.config.solo_depth :], model.config, look, target)
