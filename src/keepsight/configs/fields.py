"""Telling the settings that shape a network from those that only steer its tracker."""

import dataclasses
from typing import Any, TypeVar

Value = TypeVar("Value")


def tracking_setting(default: Value) -> Value:
    """A config field that the network does not depend on, so it can be changed without exporting again."""
    return dataclasses.field(default=default, metadata={"tracking": True})


def network_settings(config: Any) -> dict[str, Any]:
    """The fields of a config that are built into its exported graphs."""
    values = dataclasses.asdict(config)
    return {field.name: values[field.name] for field in dataclasses.fields(config) if "tracking" not in field.metadata}
