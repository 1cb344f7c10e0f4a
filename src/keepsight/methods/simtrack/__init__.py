"""SimTrack (Chen et al., ECCV 2022)."""

from keepsight.methods.entry import Entry
from keepsight.methods.simtrack.config import SimtrackConfig
from keepsight.methods.templates import released

TRACKERS = [
    Entry(
        "simtrack-b16",
        "SimTrack (ECCV 2022), one stream on CLIP's ViT-B with foveal patches",
        SimtrackConfig(),
        weights_hint=released("the one with the CLIP backbone", "LPXTT/SimTrack"),
        method="keepsight.methods.simtrack.method:Simtrack",
        model="keepsight.methods.simtrack.model:SimtrackModel",
        key_map="keepsight.methods.simtrack.keys:SIMTRACK",
        views="keepsight.methods.simtrack.views:simtrack_views",
    ),
]
