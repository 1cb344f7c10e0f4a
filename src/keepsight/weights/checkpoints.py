"""Filling a model from a weights file."""

from pathlib import Path

from safetensors.torch import load_file

from keepsight.models.base import Model


def load_weights(model: Model, path: Path, key_map: str | None = None) -> None:
    model.load_state_dict(load_file(path))
