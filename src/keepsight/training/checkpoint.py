"""The file from which a run resumes."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from keepsight.configs.fields import changed_fields
from keepsight.errors import InputError
from keepsight.formats.drafts import replacing
from keepsight.training.recipe import Recipe

VERSION = 1
_FREE = ("workers", "preload", "checkpoint_every")  # the keys of a recipe that do not bear on the weights


class Checkpoint:
    """`parts` are objects with a state dict, by name."""

    def __init__(self, path: Path, recipe: Recipe[Any]) -> None:
        self.path, self._recipe = path, recipe

    def store(self, parts: dict[str, Any], step: int) -> None:
        states = {name: part.state_dict() for name, part in parts.items()}
        # Given a name instead of a file, PyTorch would not say that the disk is full.
        with replacing(self.path) as draft, draft.open("wb") as file:
            torch.save({"version": VERSION, "recipe": asdict(self._recipe), "step": step, **states}, file)

    def restore(self, parts: dict[str, Any]) -> int:
        """Returns how many steps were taken, which is 0 if there is no file."""
        if not self.path.exists():
            return 0
        saved = torch.load(self.path, map_location="cpu", weights_only=True)
        if saved.get("version") != VERSION:
            raise InputError(f"{self.path} is not a checkpoint that this version of keepsight can resume")
        if changed := [key for key in changed_fields(self._recipe, saved["recipe"]) if key not in _FREE]:
            raise InputError(f"{self.path} is from a recipe with another {changed[0]}; choose another --output")
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        return saved["step"]
