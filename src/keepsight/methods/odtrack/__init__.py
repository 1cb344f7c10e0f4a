"""ODTrack (Zheng et al., AAAI 2024)."""

from functools import partial

from keepsight.methods.entry import Entry
from keepsight.methods.odtrack.config import OdtrackConfig
from keepsight.methods.templates import COMPACT_VIT, released

_entry = partial(
    Entry,
    method="keepsight.methods.odtrack.method:Odtrack",
    model="keepsight.methods.odtrack.model:OdtrackModel",
    key_map="keepsight.methods.ostrack.keys:OSTRACK",
    views="keepsight.methods.odtrack.views:odtrack_views",
)

TRACKERS = [
    _entry(
        "odtrack-b",
        "ODTrack (AAAI 2024), several templates and a temporal token",
        OdtrackConfig(),
        weights_hint=released("baseline/ODTrack_ep0300.pth.tar", "GXNU-ZhongLab/ODTrack"),
    ),
    _entry(
        "odtrack-l",
        "ODTrack on ViT-L",
        OdtrackConfig(width=1024, heads=16, depth=24),
        weights_hint=released("that of ODTrack-L", "GXNU-ZhongLab/ODTrack"),
    ),
    _entry(
        "odtrack-s",
        "ODTrack on DINOv2-small, with separated token attention",
        OdtrackConfig(**COMPACT_VIT, search_factor=4.0, attention="separated", segments=2),
        shipped="odtrack-s",
    ),
]
