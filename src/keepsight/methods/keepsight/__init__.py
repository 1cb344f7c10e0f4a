"""Our own tracker. The first variant is the default."""

from functools import partial

from keepsight.methods.entry import Entry
from keepsight.methods.keepsight.config import KeepsightConfig

_entry = partial(
    Entry,
    method="keepsight.methods.keepsight.method:Keepsight",
    model="keepsight.methods.keepsight.model:KeepsightModel",
    views="keepsight.methods.keepsight.views:keepsight_views",
    recorder="keepsight.methods.keepsight.views:KeepsightRecorder",
)

TRACKERS = [
    _entry(
        "keepsight-s",
        "our own compact one-stream transformer, real time on a CPU",
        KeepsightConfig(),
        shipped="keepsight-s",
    ),
]
TASKS = {"keepsight": "keepsight.methods.keepsight.task:KeepsightTask"}
