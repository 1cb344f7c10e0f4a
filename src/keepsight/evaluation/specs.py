"""A tracker with the weights and settings under which it is evaluated, and what tells its results from others'."""

import ast
import dataclasses
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2

import keepsight
from keepsight.loading import configured, create, weights_path
from keepsight.methods.registry import find_entry
from keepsight.tracker import Tracker

PACKAGE = Path(keepsight.__file__).parent


@dataclass(frozen=True)
class TrackerSpec:
    """The fields are those of `keepsight.create`; `label` is the name shown in tables."""

    name: str
    label: str
    weights: Path | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    runtime: str | None = None
    precision: str | None = None
    masks: bool = False
    segmenter: str = "light"

    def create(self, device: str) -> Tracker:
        return create(
            self.name,
            weights=self.weights,
            device=device,
            runtime=self.runtime,
            precision=self.precision,
            masks=self.masks,
            segmenter=self.segmenter,
            **self.settings,
        )

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that can change the boxes, the device aside. The weights count by content, not by path."""
        entry = find_entry(self.name)
        modules = [entry.method.partition(":")[0]]
        modules += [] if entry.model is None else [entry.model.partition(":")[0], "keepsight.loading"]
        weights = None if entry.model is None else file_digest(_files(weights_path(entry, self.weights)))
        segmenter = None
        if self.masks or self.segmenter != "light":  # DWOP-EFO's boxes depend on it too
            modules.append("keepsight.segmentation.choice")
            segmenter = {"name": self.segmenter, "shipped": file_digest(_files(PACKAGE / "weights" / "shipped"))}
        return {
            "tracker": self.name,
            "weights_sha256": weights,
            "settings": dataclasses.asdict(configured(entry, self.settings)),
            # An export's own settings lie under these, so naming a default can still change the result.
            "changed_settings": self.settings,
            "runtime": self.runtime,
            "precision": self.precision,
            "segmenter": segmenter,
            "code_sha256": file_digest(sorted(_sources(modules))),
            "keepsight": version("keepsight"),
            "opencv": cv2.__version__,
        }


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def file_digest(files: Iterable[Path]) -> str:
    """The SHA-256 of the files joined, so for one file it is what `sha256sum` prints."""
    running = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            while block := stream.read(2**20):
                running.update(block)
    return running.hexdigest()


def _files(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def _sources(modules: list[str]) -> set[Path]:
    """The files of these modules, and of those in this package that they import."""
    found: set[Path] = set()
    while modules:
        top, *parts = modules.pop().split(".")
        file = PACKAGE.joinpath(*parts).with_suffix(".py")
        if top == "keepsight" and file not in found and file.is_file():
            found.add(file)
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.ImportFrom) and node.module:
                    modules += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return found
