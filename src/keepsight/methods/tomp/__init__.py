"""ToMP (CVPR 2022)."""

from functools import partial

from keepsight.methods.entry import Entry
from keepsight.methods.filters import on_drive
from keepsight.methods.tomp.config import TompConfig

_entry = partial(
    Entry,
    method="keepsight.methods.tomp.method:Tomp",
    model="keepsight.methods.tomp.model:TompModel",
    key_map="keepsight.methods.tomp.keys:TOMP",
)

TRACKERS = [
    _entry(
        "tomp-50",
        "ToMP (CVPR 2022), a transformer that predicts the filter, on ResNet-50",
        TompConfig(),
        weights_hint=on_drive("tomp50.pth.tar", "1dU1IYIv5x_7iOUVTgh8uOq36POFOQBWT"),
    ),
    _entry(
        "tomp-101",
        "ToMP on ResNet-101",
        TompConfig(depth=101),
        weights_hint=on_drive("tomp101.pth.tar", "1XQAtrM9n_PHQn-B2i8y6Q-PQFcAoKObA"),
    ),
    _entry(
        "tomp-50-dpe",
        "ToMP with dynamic position encoding plugged in",
        TompConfig(dpe=True),
        weights_hint="None are published. Fine-tune them from tomp-50's, with which it tracks as tomp-50 does",
    ),
]
TASKS = {"tomp": "keepsight.methods.tomp.task:TompTask"}
