"""TransT (Chen et al., CVPR 2021), and TransT-DPE, which is TransT with switches turned on."""

from functools import partial
from typing import Any

from keepsight.methods.entry import Entry
from keepsight.methods.templates import COMPACT_STREAMS, released
from keepsight.methods.transt.config import TranstConfig

_entry = partial(
    Entry,
    method="keepsight.methods.transt.method:Transt",
    model="keepsight.methods.transt.model:TranstModel",
    views="keepsight.methods.transt.views:transt_views",
)
_published = partial(_entry, key_map="keepsight.methods.transt.keys:TRANST")
_COMPACT: dict[str, Any] = COMPACT_STREAMS | {"fusion_layers": 2, "area_crops": True}
_DPE: dict[str, Any] = {"dpe": True, "sfe": True, "cff": True, "mdae": True, "decoder_sda": True}

TRACKERS = [
    _published(
        "transt-n4",
        "TransT (CVPR 2021), two streams and four fusion layers",
        TranstConfig(),
        weights_hint=released("transt.pth", "chenxin-dlut/TransT"),
    ),
    _published(
        "transt-n2",
        "TransT with two fusion layers",
        TranstConfig(fusion_layers=2),
        weights_hint=released("that of the N2 model", "chenxin-dlut/TransT"),
    ),
    _published("transt-s", "TransT on DINOv2-small", TranstConfig(**_COMPACT), shipped="transt-s"),
    _entry(
        "transt-dpe",
        "TransT with dynamic position encoding and multi-domain attention",
        TranstConfig(**_DPE),
        weights_hint="None are published, so they have to be trained",
    ),
    _entry("transt-dpe-s", "TransT-DPE on DINOv2-small", TranstConfig(**_COMPACT, **_DPE), shipped="transt-dpe-s"),
]
