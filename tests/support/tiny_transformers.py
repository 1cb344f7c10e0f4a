"""Settings that make each transformer tracker small enough to run in milliseconds."""

import dataclasses

import torch

from keepsight.methods.registry import TRACKERS

_SIZES = {"template_size": 32, "search_size": 64}
_VIT = _SIZES | {"width": 16, "heads": 2, "depth": 3, "head_width": 16}
_OSTRACK = _VIT | {"eliminate_in": (0, 1)}
_TWO_STREAM = _SIZES | {"resnet_depth": 18, "width": 16, "heads": 2, "feed_forward": 32}
_STARK = _TWO_STREAM | {"encoder_layers": 2, "decoder_layers": 1, "head_width": 16, "update_interval": 2}
_ONLINE = {"online_templates": 2, "update_interval": 2}
_CVT = {"stage_widths": (8, 8, 16), "stage_heads": (1, 1, 2), "stage_depths": (1, 1, 2), "head_width": 16}
_COMPACT = {"frozen_backbone": None, "template_size": 28, "search_size": 56}
_COMPACT_VIT = _OSTRACK | _COMPACT | {"adapted_blocks": 2, "rank": 4, "solo_depth": 1, "marked": True}
_COMPACT_STREAMS = _COMPACT | {"dinov2_depth": 2, "fusing_blocks": 1, "rank": 4}

TINY = {
    "ostrack-s": _COMPACT_VIT,
    "odtrack-s": _COMPACT_VIT | {"gated_token": True},
    "stark-st-s": _STARK | _COMPACT_STREAMS,
    "transt-s": _TWO_STREAM | _COMPACT_STREAMS,
    "transt-dpe-s": _TWO_STREAM | _COMPACT_STREAMS,
    "ostrack-256": _OSTRACK,
    "ostrack-384": _OSTRACK | {"template_size": 48, "search_size": 96},
    "ostrack-256-dpe": _OSTRACK,
    "odtrack-b": _OSTRACK | {"exact_frames": 12},
    "odtrack-l": _OSTRACK | {"exact_frames": 12},
    "stark-s50": _STARK,
    "stark-st50": _STARK,
    "stark-st101": _STARK,
    "transt-n4": _TWO_STREAM | {"fusion_layers": 2},
    "transt-n2": _TWO_STREAM | {"fusion_layers": 1},
    "transt-dpe": _TWO_STREAM | {"fusion_layers": 2},
    "mixvit-b": _VIT | _ONLINE,
    "mixcvt-21": _SIZES | _CVT | _ONLINE,
    "simtrack-b16": _VIT | {"template_size": 48, "foveal_cells": 2},
}


def tiny_model(name, **settings):
    """The tiny model with seeded random weights, in evaluation mode."""
    torch.manual_seed(0)
    entry = TRACKERS[name]
    return entry.build_model(dataclasses.replace(entry.config, **TINY[name] | settings)).eval()
