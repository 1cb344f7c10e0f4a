"""The one grammar for overrides, and the one validator, of trackers' settings and of recipes."""

import ast
import dataclasses
import json
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from keepsight.errors import InputError


def apply_overrides(values: dict[str, Any], overrides: Iterable[str]) -> dict[str, Any]:
    """`values` with each NAME=VALUE laid over them. A dot in the name leads into a table."""
    for override in overrides:
        name, equals, text = override.partition("=")
        if not equals or not name.strip():
            raise InputError(f"cannot apply {override!r}; write NAME=VALUE, like search_factor=4 or schedule.steps=100")
        values = _with(values, name.strip().split("."), _parsed(text.strip()))
    return values


def _with(table: Any, path: list[str], value: Any) -> dict[str, Any]:
    name, *rest = path
    table = table if isinstance(table, dict) else {}  # the validator names a table that should be none
    return table | {name: _with(table.get(name), rest, value) if rest else value}


def _parsed(text: str) -> Any:
    """A value as TOML or Python writes it. Anything else is text without its quotes, and nothing is None."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text)
    return text or None


def changed(config: Any, settings: dict[str, Any], where: str = "") -> Any:
    """The frozen dataclass `config` with these fields changed. `where` goes before their names in a refusal."""
    values = dataclasses.asdict(config)
    if unknown := [name for name in settings if name not in values]:
        raise InputError(f"{where}{unknown[0]} is not a setting of this tracker; it has {', '.join(values) or 'none'}")
    if _as_json(values | settings) == _as_json(values):  # as for a shipped export; it saves importing pydantic
        return config
    return validated(type(config), values | settings, where)


def validated(kind: Any, values: dict[str, Any], where: str = "") -> Any:
    """A dataclass of that `kind` from plain values, or a refusal that names each unknown key and each wrong value."""
    from pydantic import ValidationError

    try:
        # Strict on JSON, it takes a list for a tuple and 4 for 4.0, but not true for 1 or "3" for 3.
        return _adapter(kind).validate_json(_as_json([values]), strict=True)[0]
    except ValidationError as error:
        raise InputError("; ".join(_in_words(problem, where) for problem in error.errors())) from None


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    # A plain dataclass takes no config itself, only that of a type around it.
    return TypeAdapter(tuple[kind], config=ConfigDict(extra="forbid", allow_inf_nan=False))


def _as_json(values: Any) -> str:
    """NumPy's numbers become Python's, and paths text."""
    return json.dumps(values, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))


def _in_words(problem: Any, where: str) -> str:
    name = where + ".".join(map(str, problem["loc"][1:]))
    if problem["type"] == "value_error":  # from a `__post_init__`, whose message starts with the field's name
        return f"{name}{'.' * bool(problem['loc'][1:])}{problem['ctx']['error']}"
    if problem["type"] == "unexpected_keyword_argument":
        return f"{name} is not a known key"
    if problem["type"] == "missing":
        return f"{name} is missing"
    return f"{name}: {problem['msg'][0].lower()}{problem['msg'][1:]}; got {problem['input']!r}"
