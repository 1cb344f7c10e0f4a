"""The fields of configs: which of them shape a network, and the ranges that they keep to."""

import dataclasses
import math
from typing import Any, TypeVar

from keepsight.errors import InputError

Value = TypeVar("Value")


def tracking_setting(default: Value) -> Value:
    """A config field that the network does not depend on, so it can be changed without exporting again."""
    return dataclasses.field(default=default, metadata={"tracking": True})


def network_settings(config: Any) -> dict[str, Any]:
    """The fields of a config that are built into its exported graphs."""
    values = dataclasses.asdict(config)
    return {field.name: values[field.name] for field in dataclasses.fields(config) if "tracking" not in field.metadata}


def require_range(config: Any, low: float, high: float, *names: str) -> None:
    for name in names:
        value = getattr(config, name)
        if not (isinstance(value, int | float) and low <= value <= high):
            limits = f"of at least {low}" if math.isinf(high) else f"from {low} to {high}"
            raise InputError(f"{name} must be a number {limits}; got {value!r}")
