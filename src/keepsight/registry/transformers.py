"""The published transformer trackers."""

from typing import Any, NamedTuple

from keepsight.configs.mixformer import MixcvtConfig, MixvitConfig
from keepsight.configs.ostrack import OdtrackConfig, OstrackConfig
from keepsight.configs.simtrack import SimtrackConfig
from keepsight.configs.stark import StarkConfig
from keepsight.configs.templates import TemplateConfig
from keepsight.configs.transt import TranstConfig
from keepsight.registry.entry import Entry


class _Family(NamedTuple):
    """What the variants of a method share. Names are relative to `trackers`, `models` and the key maps' module."""

    method: str
    model: str
    key_map: str | None

    def entry(self, name: str, summary: str, config: TemplateConfig, weights_hint: str = "") -> Entry:
        return Entry(
            name,
            summary,
            config,
            method=f"keepsight.trackers.{self.method}",
            model=f"keepsight.models.{self.model}",
            key_map=self.key_map and f"keepsight.weights.transformer_keys:{self.key_map}",
            shipped=None if weights_hint else name,
            weights_hint=weights_hint,
        )


def _released(file: str, repository: str) -> str:
    return f"The authors' file is {file}, linked from https://github.com/{repository}"


_OSTRACK = _Family("template_method:CentreMethod", "ostrack:OstrackModel", "OSTRACK")
_ODTRACK = _Family("odtrack:Odtrack", "odtrack:OdtrackModel", "OSTRACK")
_STARK = _Family("stark:Stark", "stark:StarkModel", "STARK")
_TRANST = _Family("transt:Transt", "transt:TranstModel", "TRANST")
_TRANST_DPE = _TRANST._replace(key_map=None)
_MIXVIT = _Family("mixformer:Mixformer", "mixformer:MixvitModel", "MIXVIT")
_MIXCVT = _Family("mixformer:Mixformer", "mixformer:MixcvtModel", "MIXCVT")
_SIMTRACK = _Family("simtrack:Simtrack", "simtrack:SimtrackModel", "SIMTRACK")

_COMPACT: dict[str, Any] = {"frozen_backbone": "facebook/dinov2-small", "template_size": 98, "search_size": 196}
_COMPACT_VIT: dict[str, Any] = _COMPACT | {"patch": 14, "width": 384, "heads": 6, "depth": 8, "layer_scale": True}
_COMPACT_VIT |= {"adapted_blocks": 5, "rank": 64, "head_width": 64, "drop_path": 0.0}
_COMPACT_STREAMS: dict[str, Any] = _COMPACT | {"dinov2_depth": 8, "width": 128, "heads": 4, "feed_forward": 512}
_COMPACT_STREAMS |= {"dropout": 0.0}
_COMPACT_TRANST: dict[str, Any] = _COMPACT_STREAMS | {"fusion_layers": 2, "area_crops": True}
_DPE: dict[str, Any] = {"dpe": True, "sfe": True, "cff": True, "mdae": True, "decoder_sda": True}

ENTRIES = [
    _OSTRACK.entry(
        "ostrack-256",
        "OSTrack (ECCV 2022), one stream with candidate elimination",
        OstrackConfig(),
        _released("vitb_256_mae_ce_32x4_ep300/OSTrack_ep0300.pth.tar", "botaoye/OSTrack"),
    ),
    _OSTRACK.entry(
        "ostrack-384",
        "OSTrack on larger crops",
        OstrackConfig(template_size=192, search_size=384, search_factor=5.0),
        _released("vitb_384_mae_ce_32x4_ep300/OSTrack_ep0300.pth.tar", "botaoye/OSTrack"),
    ),
    _OSTRACK.entry(
        "ostrack-256-dpe",
        "OSTrack with dynamic position encoding plugged in",
        OstrackConfig(dpe=True),
        "None are published. Fine-tune them from ostrack-256's, with which it tracks exactly as ostrack-256 does",
    ),
    _OSTRACK.entry("ostrack-s", "OSTrack on DINOv2-small", OstrackConfig(**_COMPACT_VIT, eliminate_in=(4, 6))),
    _ODTRACK.entry(
        "odtrack-s",
        "ODTrack on DINOv2-small, with separated token attention",
        OdtrackConfig(**_COMPACT_VIT, search_factor=4.0, attention="separated", segments=2),
    ),
    _ODTRACK.entry(
        "odtrack-b",
        "ODTrack (AAAI 2024), several templates and a temporal token",
        OdtrackConfig(),
        _released("baseline/ODTrack_ep0300.pth.tar", "GXNU-ZhongLab/ODTrack"),
    ),
    _STARK.entry(
        "stark-s50",
        "STARK-S (ICCV 2021), an encoder and decoder on ResNet-50",
        StarkConfig(temporal=False, visible_score=0.25),
        _released("stark_s/baseline/STARKS_ep0500.pth.tar", "researchmm/Stark"),
    ),
    _STARK.entry(
        "stark-st50",
        "STARK-ST, with a dynamic template and a score head",
        StarkConfig(),
        _released("stark_st2/baseline/STARKST_ep0050.pth.tar", "researchmm/Stark"),
    ),
    _STARK.entry(
        "stark-st101",
        "STARK-ST on ResNet-101",
        StarkConfig(resnet_depth=101),
        _released("stark_st2/baseline_R101/STARKST_ep0050.pth.tar", "researchmm/Stark"),
    ),
    _STARK.entry(
        "stark-st-s",
        "STARK-ST, narrow, on DINOv2-small",
        StarkConfig(
            **_COMPACT_STREAMS,
            search_factor=4.0,
            encoder_layers=3,
            decoder_layers=1,
            head_width=96,
            hide_padding=False,
            update_interval=10,
        ),
    ),
    _TRANST.entry("transt-s", "TransT, narrow, on DINOv2-small", TranstConfig(**_COMPACT_TRANST)),
    _TRANST_DPE.entry("transt-dpe-s", "TransT-DPE, narrow, on DINOv2-small", TranstConfig(**_COMPACT_TRANST, **_DPE)),
    _TRANST.entry(
        "transt-n4",
        "TransT (CVPR 2021), two streams and four fusion layers",
        TranstConfig(),
        _released("transt.pth", "chenxin-dlut/TransT"),
    ),
    _TRANST.entry(
        "transt-n2",
        "TransT with two fusion layers",
        TranstConfig(fusion_layers=2),
        _released("that of the N2 model", "chenxin-dlut/TransT"),
    ),
    _TRANST_DPE.entry(
        "transt-dpe",
        "TransT with dynamic position encoding and multi-domain attention",
        TranstConfig(**_DPE),
        "None are published, so they have to be trained",
    ),
    _MIXVIT.entry(
        "mixvit-b",
        "MixFormer on ViT-B, with online templates and a score head",
        MixvitConfig(),
        _released("mixformer_vit_base_online.pth.tar", "MCG-NJU/MixFormer"),
    ),
    _MIXCVT.entry(
        "mixcvt-21",
        "MixFormer (CVPR 2022) on CvT-21, with online templates and a score head",
        MixcvtConfig(),
        _released("mixformer_cvt_online_22k.pth.tar", "MCG-NJU/MixFormer"),
    ),
    _SIMTRACK.entry(
        "simtrack-b16",
        "SimTrack (ECCV 2022), one stream on CLIP's ViT-B with foveal patches",
        SimtrackConfig(),
        _released("the one with the CLIP backbone", "LPXTT/SimTrack"),
    ),
]
