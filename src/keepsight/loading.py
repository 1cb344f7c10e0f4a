"""From a tracker's name to a tracker that is ready to run."""

import logging
import os
import pkgutil
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepsight.configs.fields import has_network_of, network_defaults, network_settings
from keepsight.configs.validation import changed
from keepsight.errors import InputError
from keepsight.extras import require_extra
from keepsight.methods.base import Method
from keepsight.methods.entry import Entry
from keepsight.methods.registry import DEFAULT_TRACKER, TRACKERS, find_entry
from keepsight.runtime.cache import VARIABLE, cache_folder, cached_export, conversion_key, pack_key
from keepsight.runtime.choice import EXPORT_RUNTIMES, choose_runtime, open_export, open_model
from keepsight.runtime.network import Network
from keepsight.runtime.processor import limited_threads
from keepsight.tracker import Color, Tracker
from keepsight.weights.digests import weights_digest
from keepsight.weights.exports import SHIPPED, Manifest, is_export, weights_file
from keepsight.weights.headers import stored_settings

if TYPE_CHECKING:
    from keepsight.nn.model import Model

_LOG = logging.getLogger(__name__)


def create(
    name: str | None = None,
    *,
    weights: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    runtime: str | None = None,
    precision: str | None = None,
    threads: int | None = None,
    color: Color = "rgb",
    masks: bool = False,
    segmenter: str = "light",
    **settings: Any,
) -> Tracker:
    """Build a tracker.

    Args:
        name: one of the names that `keepsight list` shows. The default is the one that the export in `weights` is
            for, or else our own.
        weights: a weights file or an export, in place of the shipped weights.
        device: "cpu", or a PyTorch device such as "cuda".
        runtime: "openvino", "onnxruntime", "torch" or "cuda-graphs". The default is the fastest on this device.
        precision: such as "float32". The default is the fastest that is known to keep these weights' accuracy.
        threads: the most cores to track on. The pools of OpenCV, NumPy and PyTorch take it for the whole process.
        color: the channel order of the frames that will be passed in.
        masks: also give each result a mask and a rotated box.
        segmenter: "light", which is shipped, or "sam2".
        settings: fields of the tracker's config to change.
    """
    entry = find_entry(tracker_for(weights) if name is None else name)
    if segmenter != "light" and entry.segmenter_setting:  # the default leaves an export's choice alone
        settings = {entry.segmenter_setting: segmenter} | settings
    method = _open_method(entry.name, weights, settings, device, runtime, precision, threads)
    if not masks:
        return Tracker(method, color)
    from keepsight.segmentation.choice import open_outliner

    with limited_threads(threads):
        return Tracker(method, color, outliner=open_outliner(segmenter, device))


def _open_method(
    name: str,
    weights: str | os.PathLike[str] | None,
    settings: dict[str, Any],
    device: str,
    runtime: str | None,
    precision: str | None,
    threads: int | None,
    expected: object = None,
) -> Method[Any]:
    """A pickle of the method is a call of this function, with the version and the weights that are `expected`."""
    entry = find_entry(name)
    if entry.extra is not None:
        require_extra(entry.extra, name)
    if entry.model is None and not entry.pretrained and weights is not None:
        raise InputError(f"{name} takes no weights")
    if entry.pretrained and runtime not in (None, "torch"):
        raise InputError(f"{name} runs only in PyTorch; leave the runtime out")
    path = None if entry.model is None and weights is None else weights_path(entry, weights)
    absolute = path and path.absolute()
    identity = cache(lambda: (entry.version, absolute and weights_digest(absolute)))
    if expected is not None and expected != identity():
        raise InputError(f"this tracker was pickled with another version of {name}, or with other weights than {path}")
    with limited_threads(threads):
        if entry.pretrained:
            parts: Sequence[Any] = configured(entry, settings), path, device, precision
        else:
            parts = _load(entry, path, settings, device, runtime, precision) if path else [configured(entry, settings)]
        method = pkgutil.resolve_name(entry.method)(*parts)
    arguments = name, weights and absolute, settings, device, runtime, precision, threads
    method.reopening = lambda: (_open_method, (*arguments, identity()))
    return method


def _load(
    entry: Entry, path: Path, settings: dict[str, Any], device: str, runtime: str | None, precision: str | None
) -> tuple[Any, Network]:
    """The tracker's config, and its network on the chosen runtime or else the fastest that can run it."""
    chosen, exported = choose_runtime(runtime, device, precision), exported_settings(entry, path)
    config = configured(entry, exported | settings)
    if chosen not in EXPORT_RUNTIMES:
        return config, open_model(load_model(entry, config, path), chosen, device, precision)
    if is_export(path) and has_network_of(config, exported):
        return config, open_export(path, chosen, precision)
    if precision == "int8":
        raise InputError("int8 needs an export with these settings; make one with keepsight export --calibrate")
    if (folder := _conversion(entry, config, path, needed=runtime is not None)) is not None:
        return config, open_export(folder, chosen, precision)
    return config, open_model(load_model(entry, config, path), "torch", device, precision)


def _conversion(entry: Entry, config: Any, path: Path, *, needed: bool) -> Path | None:
    """The weights as an export in the cache. Unless it is `needed`, None if the cache is off or unwritable."""
    from keepsight.weights.packs import Pack

    pack, weights = Pack.shipped(entry.shipped), weights_file(path)
    if pack is None or not (has_network_of(config, pack.config) and pack.takes(weights)):
        pack = None
        require_extra("torch", f"converting {entry.name} with these weights and settings")
    if (conversions := cache_folder()) is None:
        if needed:
            raise InputError(f"this runtime needs an export of {path}, as {VARIABLE}=off forbids converting it")
        return None

    def write(folder: Path) -> None:
        from keepsight.runtime.conversion import convert

        model = load_model(entry, config, path)
        _LOG.warning("converting %s for speed; the result is kept in %s", path, conversions)
        convert(model, folder, name=entry.name, config=config)

    try:
        if pack is not None:
            return cached_export(conversions, pack_key(entry.name, weights, pack.path), partial(pack.unpack, weights))
        return cached_export(conversions, conversion_key(entry.name, weights, network_settings(config)), write)
    except OSError as error:
        if needed:
            raise
        _LOG.warning("running in PyTorch, which is slower, as no conversion can be kept in %s: %s", conversions, error)
        return None


def tracker_for(weights: str | os.PathLike[str] | None) -> str:
    """The tracker to use where none was named."""
    return Manifest.read(Path(weights)).name if weights is not None and is_export(Path(weights)) else DEFAULT_TRACKER


def exported_settings(entry: Entry, path: Path) -> dict[str, Any]:
    """The settings that come with the weights, as an export and a file that `train` wrote record them."""
    if not is_export(path):
        stored = stored_settings(weights_file(path), (entry.model or "").rpartition(":")[2])
        return dict(entry.unrecorded) if stored is None else network_defaults(entry.config) | stored
    manifest = Manifest.read(path)
    if manifest.name != entry.name:
        raise InputError(f"{path} is an export of {manifest.name}, not of {entry.name}")
    # An export names all that shapes its network. What it does not name came later, and is off by default.
    return network_defaults(entry.config) | manifest.config


def configured(entry: Entry, settings: dict[str, Any]) -> Any:
    return changed(entry.config, settings)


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
    """The PyTorch model, filled from a weights file or folder."""
    require_extra("torch", entry.name)
    from keepsight.weights.checkpoints import Candidate

    model = entry.build_model(config)
    candidates = [Candidate(each.name, each.build_model, each.key_map) for each in TRACKERS.values() if each.model]
    model.fill(weights_file(path), entry.key_map, candidates)
    return model.eval()
