"""ATOM, DiMP and DWOP-EFO, at their published sizes and as compact trackers with shipped weights."""

from keepsight.configs.online_filters import AtomConfig, DimpConfig, OnlineFilterConfig
from keepsight.registry.entry import Entry

# A thin target would stand still under the published limit on aspect, which drops every candidate for it.
_COMPACT = AtomConfig(
    frozen_backbone="timm/resnet18.tv_in1k", overlap_width=64, overlap_hidden_width=128, max_aspect=1000.0
)


def _entry(name: str, summary: str, config: OnlineFilterConfig, weights_hint: str | None = None) -> Entry:
    module, kind = ("dimp", "Dimp") if isinstance(config, DimpConfig) else ("atom", "Atom")
    return Entry(
        name,
        summary,
        config,
        method=f"keepsight.trackers.online_filters.{module}:{kind}",
        model=f"keepsight.models.{module}:{kind}Model",
        key_map="keepsight.weights.online_filter_keys:KEYS",
        shipped=name if weights_hint is None else None,
        weights_hint=weights_hint or "",
    )


def _published(file: str, drive_id: str) -> str:
    return f"The authors' file is {file}, at https://drive.google.com/file/d/{drive_id}"


ENTRIES = [
    _entry(
        "atom",
        "ATOM: an online filter and an IoU network on ResNet-18",
        AtomConfig(),
        _published("atom_default.pth", "1VNyr-Ds0khjM0zaq6lU-xfY74-iWxBvU"),
    ),
    _entry("atom-s", "ATOM with a narrow IoU network on a frozen ResNet-18", _COMPACT),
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
]
