"""What `keepsight explain` draws of ODTrack's attention."""

from typing import Any

from keepsight.explain.recording import Look
from keepsight.explain.views import Point, Views, token_views
from keepsight.methods.ostrack.views import ostrack_views


def odtrack_views(model: Any, look: Look, target: Point) -> Views:
    if model.config.attention == "concatenated":
        return ostrack_views(model, look, target)
    return token_views(model.backbone.joint_blocks, model.config, look, target)
