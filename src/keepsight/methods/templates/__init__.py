"""What the published template trackers share."""

from typing import Any

TASKS = {
    "template": "keepsight.methods.templates.task:TemplateTask",
    "template_compact": "keepsight.methods.templates.compact_task:CompactTemplateTask",
}

# The sizes of the compact variants. Their recipes add to these, and their weights record what was added.
_COMPACT: dict[str, Any] = {"frozen_backbone": "facebook/dinov2-small", "template_size": 98, "search_size": 196}
COMPACT_VIT: dict[str, Any] = _COMPACT | {"patch": 14, "width": 384, "heads": 6, "depth": 8, "layer_scale": True}
COMPACT_VIT |= {"adapted_blocks": 5, "rank": 64, "head_width": 64, "drop_path": 0.0}
COMPACT_STREAMS: dict[str, Any] = _COMPACT | {"dinov2_depth": 8, "width": 128, "heads": 4, "feed_forward": 512}
COMPACT_STREAMS |= {"dropout": 0.0}


def released(file: str, repository: str) -> str:
    return f"The authors' file is {file}, linked from https://github.com/{repository}"
