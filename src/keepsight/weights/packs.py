"""A compact tracker's graphs without their weights, from which an export is put together without PyTorch.

A pack is a zip file of an export's manifest and graphs, and of the header of the weights file that those refer into.
The graphs hold no trained value, so they serve any weights of the same settings.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from keepsight.errors import InputError
from keepsight.weights.exports import MANIFEST_FILE, SHIPPED, WEIGHTS_FILE, Manifest
from keepsight.weights.headers import Header, header_text, read_header

PACK_FILE = "graphs.zip"
_HEADER, _DOWNLOADED = "header.json", "downloaded.json"
_TYPES = {"F16": "<f2", "F32": "<f4", "I64": "<i8"}


@dataclass(frozen=True)
class Pack:
    path: Path
    files: dict[str, bytes]

    @classmethod
    def shipped(cls, folder: str | None) -> Self | None:
        if folder is None or not (path := SHIPPED / folder / PACK_FILE).is_file():
            return None
        with ZipFile(path) as archive:
            return cls(path, {name: archive.read(name) for name in archive.namelist()})

    @property
    def config(self) -> dict[str, Any]:
        """The settings that the graphs were exported with."""
        return json.loads(self.files[MANIFEST_FILE])["config"]

    def takes(self, weights: Path) -> bool:
        """Whether the file holds, under our own names, exactly what the backbone leaves to be filled."""
        if (stored := read_header(weights)) is None:
            return False
        own, _ = self._shapes()
        return own == {
            key: tuple(each.get("shape", ()))
            for key, each in stored.tensors.items()
            if isinstance(each, dict) and each.get("dtype") in _TYPES
        }

    def unpack(self, weights: Path, folder: Path) -> None:
        """Write the whole export, from a file that it `takes` and the backbone, which is downloaded on first use."""
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        from keepsight.weights.backbone_arrays import backbone_arrays
        from keepsight.weights.hub import model_file

        try:
            arrays = load_file(weights)
        except SafetensorError as error:
            raise InputError(f"{weights} is damaged or partly downloaded") from error
        if broken := [key for key, array in arrays.items() if not np.isfinite(array).all()]:
            raise InputError(f"{weights} is damaged: {broken[0]} has values that are not finite")
        backbone, (_, wanted) = self.config["frozen_backbone"], self._shapes()
        found = backbone_arrays(backbone, load_file(model_file(backbone)), wanted)
        arrays |= {f"backbone.{key}": array for key, array in found.items()}
        folder.mkdir(parents=True, exist_ok=True)
        header = self.files[_HEADER]
        with (folder / WEIGHTS_FILE).open("wb") as file:
            file.write(len(header).to_bytes(8, "little") + header)
            for key, place in sorted(Header.parse(header).tensors.items(), key=lambda pair: pair[1]["data_offsets"]):
                array = 0 if key.endswith("num_batches_tracked") else arrays[key]
                file.write(np.asarray(array, _TYPES[place["dtype"]]).tobytes())
        for name in self.files.keys() - {_HEADER, _DOWNLOADED}:
            (folder / name).write_bytes(self.files[name])

    def _shapes(self) -> tuple[dict[str, tuple[int, ...]], dict[str, tuple[int, ...]]]:
        """Of the trained tensors, and of those that are downloaded, by their names within the backbone."""
        shapes = {key: tuple(each["shape"]) for key, each in Header.parse(self.files[_HEADER]).tensors.items()}
        downloaded = {key.removeprefix("backbone."): shapes.pop(key) for key in json.loads(self.files[_DOWNLOADED])}
        return shapes, downloaded


def write_pack(export: Path, downloaded: Iterable[str], path: Path) -> None:
    """Pack an export in float32. `downloaded` are the keys that its backbone fills."""
    graphs = Manifest.read(export).graph_files(export, int8=False).values()
    files = {file.name: file.read_bytes() for file in (export / MANIFEST_FILE, *graphs)}
    files |= {_HEADER: header_text(export / WEIGHTS_FILE), _DOWNLOADED: json.dumps(sorted(downloaded)).encode()}
    with ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, 9)  # undated, so the same graphs give the same file
