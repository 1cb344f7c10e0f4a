"""Our own tracker. The first variant is the default."""

from functools import partial
from typing import Any

from keepsight.methods.entry import Entry
from keepsight.methods.keepsight.config import KeepsightConfig

_entry = partial(
    Entry,
    method="keepsight.methods.keepsight.method:Keepsight",
    model="keepsight.methods.keepsight.model:KeepsightModel",
    views="keepsight.methods.keepsight.views:keepsight_views",
    recorder="keepsight.methods.keepsight.views:KeepsightRecorder",
)

_HURRIED: dict[str, Any] = {"network_interval": 16, "carry_likeness": 0.7, "carry_score": 0.4, "update_interval": 24}

TRACKERS = [
    _entry(
        "keepsight-s",
        "our own compact one-stream transformer, real time on a CPU",
        KeepsightConfig(head_width=96, search_size=140),
        shipped="keepsight-s",
        version=3,
        unrecorded=(("head_width", 80), ("search_size", 196)),
    ),
    _entry(
        "keepsight-n",
        "the same on a quarter of the weights, for small boards, many targets and high frame rates",
        KeepsightConfig(width=192, heads=3, head_width=64, search_size=140, **_HURRIED),
        shipped="keepsight-n",
        version=2,
    ),
]
TASKS = {"keepsight": "keepsight.methods.keepsight.task:KeepsightTask"}
