"""From a tracker's name to a tracker that is ready to run."""

import dataclasses
import os
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepsight.configs.fields import network_settings
from keepsight.errors import InputError
from keepsight.extras import require_extra
from keepsight.registry import DEFAULT_TRACKER, TRACKERS, find_entry
from keepsight.registry.entry import Entry
from keepsight.runtime.network import Network
from keepsight.trackers.base import Color, Tracker
from keepsight.weights.exports import Manifest, is_export, weights_file

if TYPE_CHECKING:
    from keepsight.models.base import Model

SHIPPED = Path(__file__).parent / "weights" / "shipped"


def create(
    name: str = DEFAULT_TRACKER,
    *,
    weights: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    runtime: str | None = None,
    precision: str | None = None,
    color: Color = "rgb",
    masks: bool = False,
    segmenter: str = "light",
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
        masks: also give each result a mask and a rotated box.
        segmenter: "light", which is shipped, or "sam2".
        settings: fields of the tracker's config to change.
    """
    entry = find_entry(name)
    if entry.extra is not None:
        require_extra(entry.extra, name)
    build_method = pkgutil.resolve_name(entry.method)
    if entry.model is not None:
        method = build_method(*_load(entry, weights_path(entry, weights), settings, device, runtime, precision))
    elif weights is None:
        method = build_method(configured(entry, settings))
    else:
        raise InputError(f"{name} takes no weights")
    if not masks:
        return Tracker(method, color)
    from keepsight.segmentation.choice import open_outliner

    return Tracker(method, color, outliner=open_outliner(segmenter, device))


def _load(
    entry: Entry, path: Path, settings: dict[str, Any], device: str, runtime: str | None, precision: str | None
) -> tuple[Any, Network]:
    """The tracker's config, and its network on the chosen runtime or else the fastest that can run it."""
    if runtime not in (None, "openvino", "torch"):
        raise InputError(f"no runtime named {runtime!r}; choose from openvino, torch")
    exported: dict[str, Any] = {}
    if is_export(path):
        manifest = Manifest.read(path)
        if manifest.name != entry.name:
            raise InputError(f"{path} is an export of {manifest.name}, not of {entry.name}")
        exported = manifest.config
    config = configured(entry, exported | settings)
    fits_export = bool(exported) and network_settings(config) == network_settings(configured(entry, exported))
    if runtime == "torch" or (runtime is None and not (fits_export and device == "cpu")):
        model = load_model(entry, config, path)
        from keepsight.runtime.pytorch import TorchNetwork

        return config, TorchNetwork(model, device, precision or "float32")
    if not fits_export or device != "cpu":
        raise InputError("OpenVINO runs an export on the CPU, with the settings that it was exported with")
    from keepsight.runtime.openvino import OpenvinoNetwork

    return config, OpenvinoNetwork(path, precision)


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


def load_model(entry: Entry, config: Any, path: Path) -> "Model":
    """The PyTorch model, filled from a weights file or folder.

    Tensors that the model downloads by name may be missing from the file, if its key map calls them optional.
    """
    require_extra("torch", entry.name)
    from keepsight.weights.checkpoints import Candidate, load_weights

    model = entry.build_model(config)
    model.load_state_dict(model.pretrained_tensors(), strict=False)
    candidates = [Candidate(each.name, each.build_model, each.key_map) for each in TRACKERS.values() if each.model]
    load_weights(model, weights_file(path), entry.key_map, candidates)
    return model.eval()
