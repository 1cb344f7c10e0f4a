"""The fields of configs: which of them shape a network, and the ranges that they keep to."""

import dataclasses
import json
import math
from collections.abc import Iterator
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


def network_defaults(config: Any) -> dict[str, Any]:
    """The same fields as the config's class declares them, whatever the variant has changed."""
    names, fields = network_settings(config), dataclasses.fields(config)
    return {
        each.name: each.default for each in fields if each.name in names and each.default is not dataclasses.MISSING
    }


def has_network_of(config: Any, exported: dict[str, Any]) -> bool:
    """Whether graphs that were exported with those settings suit the config."""
    wanted, given = json.loads(json.dumps([network_settings(config), exported]))  # tuples were stored as lists
    return all(given.get(name) == value for name, value in wanted.items())


def changed_fields(config: Any, stored: dict[str, Any]) -> Iterator[str]:
    """The dotted names of the fields of a dataclass that differ from an `asdict`, perhaps of an earlier release.

    That lacks later fields, and may hold other defaults for tracking. Neither counts while the field has its default.
    """
    values = dataclasses.asdict(config)
    for field in dataclasses.fields(config):
        name, value = field.name, getattr(config, field.name)
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        if dataclasses.is_dataclass(value) and isinstance(stored.get(name), dict):
            yield from (f"{name}.{inner}" for inner in changed_fields(value, stored[name]))
        elif isinstance(value, tuple) and value and dataclasses.is_dataclass(value[0]):
            earlier = stored.get(name, ())
            if len(earlier) != len(value) or any(
                any(changed_fields(*pair)) for pair in zip(value, earlier, strict=True)
            ):
                yield name
        elif value == default and (name not in stored or "tracking" in field.metadata):
            continue
        elif stored.get(name, default) != values[name]:
            yield name


def require_range(config: Any, low: float, high: float, *names: str) -> None:
    for name in names:
        value = getattr(config, name)
        if not (isinstance(value, int | float) and low <= value <= high):
            limits = f"of at least {low}" if math.isinf(high) else f"from {low} to {high}"
            raise InputError(f"{name} must be a number {limits}; got {value!r}")
