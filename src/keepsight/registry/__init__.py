"""Every tracker, by name."""

from keepsight.configs.keepsight import KeepsightConfig
from keepsight.configs.opencv import OpencvConfig
from keepsight.errors import InputError
from keepsight.registry import online_filters, transformers
from keepsight.registry.entry import Entry

DEFAULT_TRACKER = "keepsight-s"

_OURS = [
    Entry(
        DEFAULT_TRACKER,
        "our own compact one-stream transformer, real time on a CPU",
        KeepsightConfig(),
        method="keepsight.trackers.ours.method:Keepsight",
        model="keepsight.models.keepsight:KeepsightModel",
        shipped="keepsight-s",
    ),
]

_BASELINES = [
    Entry("opencv-csrt", "OpenCV's CSRT, a baseline", OpencvConfig("CSRT"), "keepsight.trackers.opencv:Opencv"),
    Entry("opencv-kcf", "OpenCV's KCF, a baseline", OpencvConfig("KCF"), "keepsight.trackers.opencv:Opencv"),
]

TRACKERS = {entry.name: entry for entry in (*_OURS, *transformers.ENTRIES, *online_filters.ENTRIES, *_BASELINES)}


def find_entry(name: str) -> Entry:
    if name not in TRACKERS:
        raise InputError(f"no tracker named {name!r}; choose from {', '.join(TRACKERS)}")
    return TRACKERS[name]
