"""A thing that can be trained. A method's folder lists its own in `TASKS`."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from numpy.random import Generator
from safetensors.torch import save
from torch import Tensor, nn

from keepsight.configs.fields import network_settings
from keepsight.errors import InputError
from keepsight.methods.registry import tasks
from keepsight.nn.model import Model
from keepsight.training.data.library import Library
from keepsight.training.preview import Tile
from keepsight.weights.exports import WEIGHTS_FILE
from keepsight.weights.headers import settings_metadata
from keepsight.weights.hub import OWN_BACKBONE

Settings = TypeVar("Settings")


class Objective(nn.Module):
    """A function from a model and a batch to its losses, as the module that distributed training needs."""

    def __init__(self, model: Model, losses: Callable[[Any, Any], dict[str, Tensor]]) -> None:
        super().__init__()
        self.model, self._losses = model, losses

    def forward(self, batch: Any) -> dict[str, Tensor]:
        return self._losses(self.model, batch)


class Task(ABC, Generic[Settings]):
    """A model, its samples and its loss. `settings` is the recipe's table of that name, as a frozen dataclass."""

    settings_type: ClassVar[type]
    tracker: str | None = None  # the name of a tracker that can run the model
    half = False  # the weights are saved as float16
    progress = 0.0  # the share of the run that is done, which the trainer keeps current

    def __init__(self, settings: Settings, library: Library) -> None:
        self.settings, self.library = settings, library

    @abstractmethod
    def build_model(self) -> Model:
        """The model at the start of training, with its pretrained parts filled and its frozen parts marked."""

    @abstractmethod
    def objective(self, model: Any) -> nn.Module:
        """A module that holds `model` and maps a batch to scalars to log, among them "loss"."""

    @abstractmethod
    def draw(self, rng: Generator) -> Any:
        """One sample, such as a named tuple of tensors. All its randomness comes from `rng`."""

    @abstractmethod
    def preview(self, rng: Generator) -> list[Tile]:
        """The pictures of one sample."""

    def save(self, model: Any, folder: Path) -> None:
        """Write the finished weights into `folder`, in the form that `--weights` reads."""
        # Our own backbone may be retrained in a later release, so the file keeps its copy of that one.
        downloaded = set() if model.frozen_backbone == OWN_BACKBONE else set(model.downloaded_keys())
        trained = {
            key: (value.half() if self.half and _fits_half(value) else value).contiguous()
            for key, value in model.state_dict().items()
            if key not in downloaded
        }
        (folder / WEIGHTS_FILE).write_bytes(
            save(trained, settings_metadata(type(model).__name__, self._recorded(model.config)))
        )

    def _recorded(self, config: Any) -> dict[str, Any]:
        """All that shapes the network, and those settings of tracking, such as a crop's, that the recipe changes."""
        values, given = asdict(config), getattr(self.settings, "model", {})
        changed = (
            given
            if isinstance(given, dict)
            else [each.name for each in fields(config) if values[each.name] != each.default]
        )
        return network_settings(config) | {name: values[name] for name in changed}


def _fits_half(tensor: Tensor) -> bool:
    """Vectors are few, and a BatchNorm's variance may pass the range of float16."""
    return tensor.is_floating_point() and tensor.ndim > 1


def find_task(name: str) -> type[Task[Any]]:
    if name not in (known := tasks()):
        raise InputError(f"a recipe's task must be one of {', '.join(known)}; got {name}")
    return pkgutil.resolve_name(known[name])
