"""The page in an export that tells how to track with its graphs, without this package."""

import dataclasses
import pkgutil
import textwrap
from typing import Any

from keepsight.methods.entry import Entry
from keepsight.weights.exports import Manifest

_FILES = """Run it with `keepsight track VIDEO --box X,Y,W,H --weights THIS_FOLDER`, or with any ONNX runtime as
follows. Each graph is NAME.onnx, which reads its weights from weights.safetensors; NAME.int8.onnx, if there is one, has
the same inputs and outputs. export.json lists them all, with their shapes. Images are RGB from 0 to 255, channels last,
and the graphs normalise them. A box is x, y, w, h in pixels. Decode in float32 or better."""


def describe(entry: Entry, config: Any, manifest: Manifest) -> str:
    module = entry.method.partition(":")[0]
    steps = pkgutil.resolve_name(entry.method).export_notes
    paragraphs = [_FILES, *(step.format(config=config, **dataclasses.asdict(config)) for step in steps)]
    paragraphs.append(f"The graphs are {', '.join(manifest.graphs)}. The module `{module}` has every detail.")
    filled = (textwrap.fill(paragraph, 120, break_on_hyphens=False) for paragraph in paragraphs)
    return "\n\n".join([f"# {entry.name}: {entry.summary}", *filled]) + "\n"
