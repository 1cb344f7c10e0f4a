"""Holding users' settings to the types that a config declares."""

import math
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from keepsight.errors import InputError

_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text", NoneType: "None"}


def typed_settings(config: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings as the config's fields hold them: lists become tuples, and NumPy's numbers Python's."""
    kinds, typed = get_type_hints(type(config)), {}
    for name, value in settings.items():
        try:
            typed[name] = _as_kind(value, kinds[name])
        except TypeError:
            raise InputError(f"{name} must be {_in_words(kinds[name])}; got {value!r}") from None
    return typed


def _as_kind(value: Any, kind: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:  # only of a type and None
        return None if value is None else _as_kind(value, parts[0])
    if origin is Literal and value in parts:
        return value
    if origin is tuple and isinstance(value, list | tuple):
        kinds = parts[:1] * len(value) if ... in parts else parts
        if len(kinds) == len(value):
            return tuple(map(_as_kind, value, kinds))
    if kind in (int, float):
        if (
            isinstance(value, Integral if kind is int else Real)
            and not isinstance(value, bool)
            and math.isfinite(value)
        ):
            return kind(value)
    elif origin is None and isinstance(value, kind):
        return value
    raise TypeError


def _in_words(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        return " or ".join(f'"{part}"' for part in parts)
    if origin is UnionType:
        return " or ".join(map(_in_words, parts))
    if origin is tuple:
        return f"a list [...]{'' if ... in parts else f' of {len(parts)} items'}, each {_in_words(parts[0])}"
    return _NAMES.get(kind, str(kind))
