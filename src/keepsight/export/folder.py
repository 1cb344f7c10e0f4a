"""Writing a model as an export folder."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from keepsight.errors import InputError
from keepsight.export.calibration import Clip, add_int8
from keepsight.export.description import describe
from keepsight.formats.destinations import check_destinations
from keepsight.formats.drafts import Drafts
from keepsight.loading import configured, exported_settings, load_model
from keepsight.methods.entry import Entry
from keepsight.methods.registry import TRACKERS
from keepsight.nn.model import Model
from keepsight.runtime.conversion import convert
from keepsight.weights.exports import DESCRIPTION_FILE, Manifest, is_export, weights_file


def write_export(model: Model, folder: Path, *, name: str, config: Any, half: bool = False) -> None:
    """Write the graphs of `model` and, for a tracker, how to use them. With `half`, weights are stored as float16."""
    convert(model, folder, name=name, config=config, half=half)
    if name in TRACKERS:
        text = describe(TRACKERS[name], config, Manifest.read(folder))
        (folder / DESCRIPTION_FILE).write_text(text, encoding="utf-8")


def export_tracker(
    entry: Entry,
    weights: Path,
    folder: Path,
    settings: dict[str, Any],
    *,
    half: bool = False,
    clips: Iterable[Clip] | None = None,
    int8_default: bool = False,
    overwrite: bool = False,
) -> None:
    """Export a tracker's weights, also as int8 if there are `clips` to calibrate on. A failure changes nothing."""
    settings = exported_settings(entry, weights) | settings
    config = configured(entry, settings)
    model = load_model(entry, config, weights)
    files = Manifest(entry.name, {}, {graph: {} for graph in model.graphs()}).files(folder)
    earlier = Manifest.read(folder).files(folder) if is_export(folder) else []
    replaced = sorted({*files, *earlier})
    check_destinations(replaced, inputs=[weights, weights_file(weights)], overwrite=overwrite, folders=[folder])
    if strangers := [path for path in files if path.exists() and not earlier]:
        raise InputError(f"{strangers[0]}: is not part of an export, so it is not replaced; choose another folder")

    with Drafts() as drafts:
        draft = drafts.folder(folder, earlier)
        write_export(model, draft, name=entry.name, config=config, half=half)
        del model
        if clips is not None:
            add_int8(draft, entry, config, clips)
        manifest = Manifest.read(draft)
        kept = manifest.config | {key: getattr(config, key) for key in settings}
        dataclasses.replace(manifest, config=kept, default_precision="int8" if int8_default else None).write(draft)
