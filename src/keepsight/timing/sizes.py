"""A network's parameters, and its operations for one frame. They are counted on shapes, with no weights."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch._subclasses import FakeTensorMode
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from keepsight.loading import configured, exported_settings, weights_path
from keepsight.methods.entry import Entry


class Size(NamedTuple):
    parameters: int
    multiply_adds: int  # of its convolutions and matrix products, those of attention included


def size_of(entry: Entry) -> Size:
    """With the settings of its shipped weights, if it has any."""
    config = configured(entry, exported_settings(entry, weights_path(entry, None)) if entry.shipped else {})
    # Autocast knows no meta device, and the fused attention of the CPU is not counted.
    with FakeTensorMode(), sdpa_kernel(SDPBackend.MATH), torch.no_grad():
        # A runtime folds low-rank updates into the matrices, so they cost nothing.
        folded = {"rank": 0} if hasattr(config, "rank") else {}
        model = entry.build_model(replace(config, **folded)).eval().requires_grad_(False)
        graphs = model.graphs()
        with FlopCounterMode(display=False) as counter:
            for name in model.frame_graphs():
                getattr(model, name)(*graphs[name].inputs.values())
    return Size(sum(parameter.numel() for parameter in model.parameters()), counter.get_total_flops() // 2)
