"""OSTrack (Ye et al., ECCV 2022)."""

from functools import partial

from keepsight.methods.entry import Entry
from keepsight.methods.ostrack.config import OstrackConfig
from keepsight.methods.templates import COMPACT_VIT, released

_entry = partial(
    Entry,
    method="keepsight.methods.templates.method:CentreMethod",
    model="keepsight.methods.ostrack.model:OstrackModel",
    key_map="keepsight.methods.ostrack.keys:OSTRACK",
    views="keepsight.methods.ostrack.views:ostrack_views",
)

TRACKERS = [
    _entry(
        "ostrack-256",
        "OSTrack (ECCV 2022), one stream with candidate elimination",
        OstrackConfig(),
        weights_hint=released("vitb_256_mae_ce_32x4_ep300/OSTrack_ep0300.pth.tar", "botaoye/OSTrack"),
    ),
    _entry(
        "ostrack-384",
        "OSTrack on larger crops",
        OstrackConfig(template_size=192, search_size=384, search_factor=5.0),
        weights_hint=released("vitb_384_mae_ce_32x4_ep300/OSTrack_ep0300.pth.tar", "botaoye/OSTrack"),
    ),
    _entry(
        "ostrack-256-dpe",
        "OSTrack with dynamic position encoding plugged in",
        OstrackConfig(dpe=True),
        weights_hint="None are published. Fine-tune them from ostrack-256's, with which it tracks as ostrack-256 does",
    ),
    _entry(
        "ostrack-s", "OSTrack on DINOv2-small", OstrackConfig(**COMPACT_VIT, eliminate_in=(4, 6)), shipped="ostrack-s"
    ),
]
