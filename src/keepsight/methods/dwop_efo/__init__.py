"""DWOP-EFO: ATOM or DiMP with a DIoU network, masks and rotated boxes."""

from functools import partial

from keepsight.methods.dwop_efo.config import DwopEfoAtomConfig, DwopEfoDimpConfig
from keepsight.methods.entry import Entry
from keepsight.methods.filters import COMPACT, KEY_MAP

_entry = partial(Entry, key_map=KEY_MAP, segmenter_setting="segment_with")
_on_atom = partial(
    _entry, method="keepsight.methods.dwop_efo.method:DwopEfoAtom", model="keepsight.methods.atom.model:AtomModel"
)
_on_dimp = partial(
    _entry, method="keepsight.methods.dwop_efo.method:DwopEfoDimp", model="keepsight.methods.dimp.model:DimpModel"
)
_HINT = "None were published: run keepsight train {}, or give those of {}, which predict IoU, not DIoU."

TRACKERS = [
    _on_atom(
        "dwop-efo-18",
        "DWOP-EFO: ATOM with a DIoU network, masks and rotated boxes",
        DwopEfoAtomConfig(),
        weights_hint=_HINT.format("dwop-efo-18", "atom"),
    ),
    _on_dimp(
        "dwop-efo-50",
        "DWOP-EFO on DiMP-50",
        DwopEfoDimpConfig(depth=50),
        weights_hint=_HINT.format("dwop-efo-50", "dimp-50"),
    ),
    _on_atom(
        "dwop-efo-s",
        "DWOP-EFO with a narrow DIoU network",
        DwopEfoAtomConfig(**COMPACT),
        shipped="dwop-efo-s",
        version=2,
    ),
]
