"""Every tracker, by name."""

from keepsight.configs.keepsight import KeepsightConfig
from keepsight.errors import InputError
from keepsight.registry.entry import Entry

DEFAULT_TRACKER = "keepsight-s"

_OURS = [
    Entry(
        DEFAULT_TRACKER,
        "our own compact one-stream transformer, real time on a CPU",
        KeepsightConfig(),
        method="keepsight.trackers.keepsight:Keepsight",
        model="keepsight.models.keepsight:KeepsightModel",
        shipped="keepsight-s",
    ),
]

TRACKERS = {entry.name: entry for entry in (*_OURS,)}


def find_entry(name: str) -> Entry:
    if name not in TRACKERS:
        raise InputError(f"no tracker named {name!r}; choose from {', '.join(TRACKERS)}")
    return TRACKERS[name]
