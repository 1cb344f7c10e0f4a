"""From a tracker's name to a tracker that is ready to run."""

import dataclasses
import os
import pkgutil
from pathlib import Path
from typing import Any

from keepsight.errors import InputError
from keepsight.extras import require_extra
from keepsight.registry import DEFAULT_TRACKER, find_entry
from keepsight.registry.entry import Entry
from keepsight.runtime.network import Network
from keepsight.trackers.base import Color, Tracker

SHIPPED = Path(__file__).parent / "weights" / "shipped"


def create(
    name: str = DEFAULT_TRACKER,
    *,
    weights: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    runtime: str | None = None,
    precision: str | None = None,
    color: Color = "rgb",
    **settings: Any,
) -> Tracker:
    """Build a tracker.

    Args:
        name: one of the names that `keepsight list` shows.
        weights: a weights file or an export, in place of the shipped weights.
        device: "cpu", or a PyTorch device such as "cuda".
        runtime: "openvino" or "torch". The default is the fastest that can run these weights on this device.
        precision: such as "float32". The default is the fastest that is known to keep these weights' accuracy.
        color: the channel order of the frames that will be passed in.
        settings: fields of the tracker's config to change.
    """
    entry = find_entry(name)
    config = configured(entry, settings)
    if entry.extra is not None:
        require_extra(entry.extra, name)
    method = pkgutil.resolve_name(entry.method)
    if entry.model is None:
        return Tracker(method(config), color)
    return Tracker(method(config, _open_network(entry, config, weights_path(entry, weights), device, precision)), color)


def configured(entry: Entry, settings: dict[str, Any]) -> Any:
    known = [field.name for field in dataclasses.fields(entry.config)]
    if unknown := [key for key in settings if key not in known]:
        raise InputError(f"{entry.name} has no setting {unknown[0]!r}; it has {', '.join(known) or 'none'}")
    return dataclasses.replace(entry.config, **settings)


def weights_path(entry: Entry, weights: str | os.PathLike[str] | None) -> Path:
    """The file or folder that a tracker with a model will load."""
    if weights is not None:
        if not Path(weights).exists():
            raise InputError(f"{weights}: no such weights file")
        return Path(weights)
    if entry.shipped is None:
        raise InputError(f"{entry.name} comes without weights; pass a file with --weights. {entry.weights_hint}")
    return SHIPPED / entry.shipped


def _open_network(entry: Entry, config: Any, path: Path, device: str, precision: str | None) -> Network:
    require_extra("torch", entry.name)
    from keepsight.runtime.pytorch import TorchNetwork
    from keepsight.weights.checkpoints import load_weights

    model = entry.build_model(config)
    load_weights(model, path / "weights.safetensors" if path.is_dir() else path, entry.key_map)
    return TorchNetwork(model, device, precision or "float32")
