"""ATOM, DiMP and DWOP-EFO, at their published sizes and as compact trackers with shipped weights."""

from typing import Any

from keepsight.configs.online_filters import AtomConfig, DimpConfig, DwopEfoAtomConfig, DwopEfoDimpConfig
from keepsight.registry.entry import Entry

_COMPACT: dict[str, Any] = {
    "frozen_backbone": "timm/resnet18.tv_in1k",
    "overlap_width": 64,
    "overlap_hidden_width": 128,
    "max_aspect": 1000.0,  # under the published limit a thin target stands still, as all its candidates are dropped
}
_CLASSES = {
    AtomConfig: ("atom:Atom", "atom:AtomModel"),
    DimpConfig: ("dimp:Dimp", "dimp:DimpModel"),
    DwopEfoAtomConfig: ("dwop_efo:DwopEfoAtom", "atom:AtomModel"),
    DwopEfoDimpConfig: ("dwop_efo:DwopEfoDimp", "dimp:DimpModel"),
}


def _entry(name: str, summary: str, config: AtomConfig | DimpConfig, weights_hint: str = "") -> Entry:
    method, model = _CLASSES[type(config)]
    return Entry(
        name,
        summary,
        config,
        method=f"keepsight.trackers.online_filters.{method}",
        model=f"keepsight.models.{model}",
        key_map="keepsight.weights.online_filter_keys:PUBLISHED",
        shipped=None if weights_hint else name,
        weights_hint=weights_hint,
    )


def _published(file: str, drive_id: str) -> str:
    return f"The authors' file is {file}, at https://drive.google.com/file/d/{drive_id}"


def _unpublished(recipe: str, base: str) -> str:
    return f"None were published: run keepsight train {recipe}, or give those of {base}, which predict IoU, not DIoU."


ENTRIES = [
    _entry(
        "atom",
        "ATOM: an online filter and an IoU network, on ResNet-18",
        AtomConfig(),
        _published("atom_default.pth", "1VNyr-Ds0khjM0zaq6lU-xfY74-iWxBvU"),
    ),
    _entry("atom-s", "ATOM with a narrow IoU network", AtomConfig(**_COMPACT)),
    _entry(
        "dimp-18",
        "DiMP: an online filter with a learnt optimiser, on ResNet-18",
        DimpConfig(),
        _published("dimp18.pth", "1MAjrRJDCbL0DSjUKFyDkUuYS1-cYBNjk"),
    ),
    _entry(
        "dimp-50",
        "DiMP on ResNet-50",
        DimpConfig(depth=50),
        _published("dimp50.pth", "1qgachgqks2UGjKx-GdO1qylBDdB1f9KN"),
    ),
    _entry(
        "dwop-efo-18",
        "DWOP-EFO: ATOM with a DIoU network, masks and rotated boxes",
        DwopEfoAtomConfig(),
        _unpublished("dwop-efo-18", "atom"),
    ),
    _entry("dwop-efo-50", "DWOP-EFO on DiMP-50", DwopEfoDimpConfig(depth=50), _unpublished("dwop-efo-50", "dimp-50")),
    _entry("dwop-efo-s", "DWOP-EFO with a narrow DIoU network", DwopEfoAtomConfig(**_COMPACT)),
]
