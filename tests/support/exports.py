"""Tiny trackers as weights files, and their tracks."""

import dataclasses

import numpy as np
import torch
from safetensors.torch import save_file

from keepsight.media.synthetic import SyntheticClip
from keepsight.methods.registry import TRACKERS
from tests.support import tiny_online_filters, tiny_transformers

TINY = tiny_transformers.TINY | tiny_online_filters.TINY
CLIP = SyntheticClip(8, 160, 120)
FRAMES = list(CLIP)


def tiny_checkpoint(name, folder, **settings):
    """The options with which `create` loads the tiny model, whose random weights are written into `folder`."""
    torch.manual_seed(0)
    entry, settings = TRACKERS[name], TINY[name] | settings
    model = entry.build_model(dataclasses.replace(entry.config, **settings))
    save_file({key: value.contiguous() for key, value in model.state_dict().items()}, folder / "tiny.safetensors")
    return {"weights": folder / "tiny.safetensors", **settings}


def track_of(tracker):
    """(frames, 5): each box, and its score."""
    tracker.init(FRAMES[0], CLIP.box(0))
    return np.array([[*result.box, result.score] for result in map(tracker.update, FRAMES[1:])])
