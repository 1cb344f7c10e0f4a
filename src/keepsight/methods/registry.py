"""Every tracker, training task and recipe by name: those of the folders here, and those of installed packages."""

import importlib
import logging
import pkgutil
from collections import UserDict
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from keepsight.errors import InputError
from keepsight.methods import keepsight as default_method
from keepsight.methods.entry import Entry

Value = TypeVar("Value")

DEFAULT_TRACKER = default_method.TRACKERS[0].name
BASELINE_TRACKER = "opencv-csrt"  # what `keepsight bench` compares every tracker with
ENTRY_POINT_GROUP = "keepsight.methods"


@cache
def _packages() -> list[ModuleType]:
    """The default method, the other folders here, then other people's. One that fails to load is left out."""
    from importlib.metadata import entry_points

    folders = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.ispkg)
    packages = [default_method, *(importlib.import_module(f"{__package__}.{folder}") for folder in folders)]
    for point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            packages.append(point.load())
        except Exception as error:  # it is someone else's code
            logging.getLogger(__name__).warning("the method %s cannot be loaded: %r", point.value, error)
    return list(dict.fromkeys(packages))


def _first_by_name(pairs: Iterator[tuple[str, Value]]) -> dict[str, Value]:
    """An installed package cannot change what one of our names stands for."""
    named: dict[str, Value] = {}
    for name, value in pairs:
        named.setdefault(name, value)
    return named


class _Trackers(UserDict[str, Entry]):
    """Filled on first use, which the default tracker's start-up never comes to."""

    def __init__(self) -> None:
        pass

    @cached_property
    def data(self) -> dict[str, Entry]:  # type: ignore[override]
        return _first_by_name((each.name, each) for package in _packages() for each in getattr(package, "TRACKERS", ()))


TRACKERS = _Trackers()


def find_entry(name: str) -> Entry:
    entry = next((each for each in default_method.TRACKERS if each.name == name), None) or TRACKERS.get(name)
    if entry is None:
        raise InputError(f"no tracker named {name!r}; choose from {', '.join(TRACKERS)}")
    return entry


def tasks() -> dict[str, str]:
    """Each training task's class, as "module:attribute"."""
    return _first_by_name(pair for package in _packages() for pair in getattr(package, "TASKS", {}).items())


def recipes() -> dict[str, Path]:
    folders = (Path(folder, "recipes") for package in _packages() for folder in getattr(package, "__path__", ()))
    return _first_by_name((file.stem, file) for folder in folders for file in sorted(folder.glob("*.toml")))
