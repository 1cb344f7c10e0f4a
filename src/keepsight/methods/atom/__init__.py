"""ATOM (Danelljan et al., CVPR 2019)."""

from functools import partial

from keepsight.methods.atom.config import AtomConfig
from keepsight.methods.entry import Entry
from keepsight.methods.filters import COMPACT, KEY_MAP, on_drive

_entry = partial(
    Entry, method="keepsight.methods.atom.method:Atom", model="keepsight.methods.atom.model:AtomModel", key_map=KEY_MAP
)

TRACKERS = [
    _entry(
        "atom",
        "ATOM: an online filter and an IoU network, on ResNet-18",
        AtomConfig(),
        weights_hint=on_drive("atom_default.pth", "1VNyr-Ds0khjM0zaq6lU-xfY74-iWxBvU"),
    ),
    _entry("atom-s", "ATOM with a narrow IoU network", AtomConfig(**COMPACT), shipped="atom-s", version=2),
]
TASKS = {
    "atom": "keepsight.methods.atom.task:AtomTask",
    "overlap_compact": "keepsight.methods.atom.compact_task:CompactOverlapTask",
}
