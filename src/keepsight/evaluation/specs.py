"""A tracker with the weights and settings under which it is evaluated, and what tells its results from others'."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2

from keepsight.loading import configured, create, weights_path
from keepsight.methods.registry import find_entry
from keepsight.segmentation.choice import LIGHT_WEIGHTS
from keepsight.tracker import Tracker
from keepsight.weights.digests import weights_digest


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

    def repeated(self, count: int) -> list["TrackerSpec"]:
        """Itself and its twins with the next seeds, `count` in all. Only itself, if it draws no random numbers."""
        if (seed := getattr(configured(find_entry(self.name), self.settings), "seed", None)) is None:
            return [self]
        return [self] + [
            dataclasses.replace(self, label=f"{self.label} seed={other}", settings=self.settings | {"seed": other})
            for other in range(seed + 1, seed + count)
        ]

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that can change the boxes, the device aside. The weights count by content, not by path."""
        entry = find_entry(self.name)
        has_file = entry.model is not None or self.weights is not None
        weights = weights_digest(weights_path(entry, self.weights)) if has_file else None
        segmenter = None
        if self.masks or self.segmenter != "light":  # a method's boxes may depend on it too
            files = LIGHT_WEIGHTS if self.segmenter == "light" else Path(self.segmenter)
            segmenter = {"name": self.segmenter, "weights_sha256": weights_digest(files) if files.exists() else None}
        return {
            "tracker": self.name,
            "method_version": entry.version,
            "weights_sha256": weights,
            "settings": dataclasses.asdict(configured(entry, self.settings)),
            # An export's own settings lie under these, so naming a default can still change the result.
            "changed_settings": self.settings,
            "runtime": self.runtime,
            "precision": self.precision,
            "segmenter": segmenter,
            "keepsight": version("keepsight"),
            "opencv": cv2.__version__,
        }


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
