"""MixFormer (Cui et al., CVPR 2022)."""

from keepsight.methods.entry import Entry
from keepsight.methods.mixformer.config import MixcvtConfig, MixvitConfig
from keepsight.methods.templates import released

TRACKERS = [
    Entry(
        "mixvit-b",
        "MixFormer on ViT-B, with online templates and a score head",
        MixvitConfig(),
        weights_hint=released("mixformer_vit_base_online.pth.tar", "MCG-NJU/MixFormer"),
        method="keepsight.methods.mixformer.method:Mixformer",
        model="keepsight.methods.mixformer.model:MixvitModel",
        key_map="keepsight.methods.mixformer.keys:MIXVIT",
        views="keepsight.methods.mixformer.views:mixvit_views",
    ),
    Entry(
        "mixcvt-21",
        "MixFormer (CVPR 2022) on CvT-21, with online templates and a score head",
        MixcvtConfig(),
        weights_hint=released("mixformer_cvt_online_22k.pth.tar", "MCG-NJU/MixFormer"),
        method="keepsight.methods.mixformer.method:Mixformer",
        model="keepsight.methods.mixformer.model:MixcvtModel",
        key_map="keepsight.methods.mixformer.keys:MIXCVT",
        views="keepsight.methods.mixformer.views:mixcvt_views",
    ),
]
