"""STARK (Yan et al., ICCV 2021)."""

from functools import partial

from keepsight.methods.entry import Entry
from keepsight.methods.stark.config import StarkConfig
from keepsight.methods.templates import COMPACT_STREAMS, released

_entry = partial(
    Entry,
    method="keepsight.methods.stark.method:Stark",
    model="keepsight.methods.stark.model:StarkModel",
    key_map="keepsight.methods.stark.keys:STARK",
    views="keepsight.methods.stark.views:stark_views",
)

TRACKERS = [
    _entry(
        "stark-s50",
        "STARK-S (ICCV 2021), an encoder and decoder on ResNet-50",
        StarkConfig(temporal=False, visible_score=0.25),
        weights_hint=released("stark_s/baseline/STARKS_ep0500.pth.tar", "researchmm/Stark"),
    ),
    _entry(
        "stark-st50",
        "STARK-ST, with a dynamic template and a score head",
        StarkConfig(),
        weights_hint=released("stark_st2/baseline/STARKST_ep0050.pth.tar", "researchmm/Stark"),
    ),
    _entry(
        "stark-st101",
        "STARK-ST on ResNet-101",
        StarkConfig(resnet_depth=101),
        weights_hint=released("stark_st2/baseline_R101/STARKST_ep0050.pth.tar", "researchmm/Stark"),
    ),
    _entry(
        "stark-st-s",
        "STARK-ST on DINOv2-small",
        StarkConfig(
            **COMPACT_STREAMS,
            search_factor=4.0,
            encoder_layers=3,
            decoder_layers=1,
            head_width=96,
            hide_padding=False,
            update_interval=10,
        ),
        shipped="stark-st-s",
    ),
]
