"""Recipes: short TOML files checked against these typed settings."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Generic, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from keepsight.configs.validation import apply_overrides, validated
from keepsight.errors import InputError
from keepsight.formats.box_text import read_text
from keepsight.methods.registry import recipes
from keepsight.training.task import Settings, find_task


@dataclass(frozen=True)
class Source:
    path: str  # relative to the data folder
    weight: PositiveFloat = 1.0
    edge_weight: NonNegativeFloat = 1.0  # under 1 for boxes that tell which object it is better than where it ends


@dataclass(frozen=True)
class Schedule:
    """The optimiser, and a rate that rises linearly, holds, and then falls linearly to zero or drops in steps."""

    steps: PositiveInt
    batch: PositiveInt  # over all processes
    rate: NonNegativeFloat
    backbone_rate: NonNegativeFloat  # for the parameters under the model's `backbone`
    part_rates: dict[str, NonNegativeFloat] = field(default_factory=dict)  # the same for other parts, by name
    warmup_steps: NonNegativeInt = 0
    decay_steps: NonNegativeInt = 0
    drops: tuple[PositiveFloat, ...] = ()  # the shares of the run at which the rate is multiplied by `drop_factor`
    drop_factor: PositiveFloat = 0.1
    optimiser: Literal["adamw", "muon"] = "adamw"  # Muon takes the matrices, and leaves the rest to AdamW
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: NonNegativeFloat = 0.05
    clip_norm: Annotated[float, Field(gt=0, allow_inf_nan=True)] = 1.0  # inf turns clipping off

    def factor(self, step: int) -> float:
        ramps = min(1.0, (step + 1) / (self.warmup_steps + 1), (self.steps - step) / (self.decay_steps + 1))
        return ramps * self.drop_factor ** sum(step >= share * self.steps for share in self.drops)

    def rate_of(self, parameter: str) -> float:
        return ({"backbone": self.backbone_rate} | self.part_rates).get(parameter.partition(".")[0], self.rate)


@dataclass(frozen=True)
class Recipe(Generic[Settings]):
    task: str  # one of the methods' `TASKS`
    settings: Settings  # of the type that the task names
    sources: Annotated[tuple[Source, ...], Field(min_length=1)]
    schedule: Schedule
    start_from: str | None = None  # weights of an earlier run
    precision: Literal["no", "bf16", "fp16"] = "bf16"
    seed: int = 0
    workers: NonNegativeInt = 0  # processes that make samples; with 0 the training process does
    preload: bool = False  # decode all pictures once, for workers to share, where they fit in memory
    checkpoint_every: PositiveInt = 100


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe[Any]:
    """Read a built-in recipe or a file, then apply overrides such as `schedule.steps=100`."""
    path, values = _read(name)
    values = apply_overrides({"settings": {}} | values, overrides)
    settings_type = find_task(str(values.get("task"))).settings_type
    return validated(Recipe[settings_type], values, f"{path}: ")  # type: ignore[valid-type]


def _read(name: str, within: tuple[Path, ...] = ()) -> tuple[Path, dict[str, Any]]:
    """A recipe's values, laid over those of the one that it `extends`."""
    folder = within[-1].parent if within else Path()
    path = folder / name if name.lower().endswith(".toml") else recipes().get(name)
    if path is None or not path.is_file():
        known = ", ".join(sorted(recipes()))
        raise InputError(f"no recipe {name!r}; give a .toml file or one of: {known}")
    if path.resolve() in within:
        raise InputError(f"{path} extends itself")
    try:
        values = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    if "extends" in values:
        values = _merged(_read(str(values.pop("extends")), (*within, path.resolve()))[1], values)
    return path, values


def _merged(base: Any, change: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {key: _merged(base.get(key), value) for key, value in change.items()}
