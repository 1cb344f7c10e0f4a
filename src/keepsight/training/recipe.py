"""Recipes: short TOML files checked against these typed settings."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal

from pydantic import ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt, TypeAdapter, ValidationError, with_config

from keepsight.errors import InputError
from keepsight.training.tasks import Settings, find_task

BUILT_IN = Path(__file__).with_name("recipes")


@dataclass(frozen=True)
class Source:
    path: str  # relative to the data folder
    weight: PositiveFloat = 1.0


@dataclass(frozen=True)
class Schedule:
    """AdamW, with a rate that rises linearly, holds, and falls linearly to zero."""

    steps: PositiveInt
    batch: PositiveInt  # over all processes
    rate: float
    backbone_rate: float  # for the parameters under the model's `backbone`
    warmup_steps: NonNegativeInt = 0
    decay_steps: NonNegativeInt = 0
    weight_decay: float = 0.05
    clip_norm: float = 1.0

    def factor(self, step: int) -> float:
        return min(1.0, (step + 1) / (self.warmup_steps + 1), (self.steps - step) / (self.decay_steps + 1))


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Recipe(Generic[Settings]):
    task: str  # the name of a module in `keepsight.training.tasks`
    settings: Settings  # of the type that the task names
    sources: tuple[Source, ...]
    schedule: Schedule
    start_from: str | None = None  # weights of an earlier run
    precision: Literal["no", "bf16", "fp16"] = "bf16"
    seed: int = 0
    workers: NonNegativeInt = 0  # processes that make samples; with 0 the training process does
    checkpoint_every: PositiveInt = 100


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe[Any]:
    """Read a built-in recipe or a file, then apply overrides such as `schedule.steps=100`."""
    path = Path(name) if name.endswith(".toml") else BUILT_IN / f"{name}.toml"
    if not path.is_file():
        known = ", ".join(sorted(file.stem for file in BUILT_IN.glob("*.toml")))
        raise InputError(f"no recipe {name!r}; give a .toml file or one of: {known}")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from error
    for override in overrides:
        _apply(values, override)
    settings_type = find_task(str(values.get("task"))).settings_type
    try:
        return TypeAdapter(Recipe[settings_type]).validate_python({"settings": {}, **values})  # type: ignore[valid-type]
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
        raise InputError(f"{path}: {problems}") from error


def _apply(values: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    *sections, last = key.split(".")
    for section in sections:
        values = values.setdefault(section, {})
    if not equals or not isinstance(values, dict):
        raise InputError(f"cannot apply {override!r}; write an override like schedule.steps=100")
    values[last] = text
