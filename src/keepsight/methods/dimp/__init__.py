"""DiMP (Bhat et al., ICCV 2019)."""

from functools import partial

from keepsight.methods.dimp.config import DimpConfig
from keepsight.methods.entry import Entry
from keepsight.methods.filters import KEY_MAP, on_drive

_entry = partial(
    Entry, method="keepsight.methods.dimp.method:Dimp", model="keepsight.methods.dimp.model:DimpModel", key_map=KEY_MAP
)

TRACKERS = [
    _entry(
        "dimp-18",
        "DiMP: an online filter with a learnt optimiser, on ResNet-18",
        DimpConfig(),
        weights_hint=on_drive("dimp18.pth", "1MAjrRJDCbL0DSjUKFyDkUuYS1-cYBNjk"),
    ),
    _entry(
        "dimp-50",
        "DiMP on ResNet-50",
        DimpConfig(depth=50),
        weights_hint=on_drive("dimp50.pth", "1qgachgqks2UGjKx-GdO1qylBDdB1f9KN"),
    ),
]
TASKS = {"dimp": "keepsight.methods.dimp.task:DimpTask"}
