"""Loaded networks in other processes. Their threads survive neither a pickle nor a fork, so they are opened again."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Generic, Self, SupportsIndex, TypeVar

Loaded = TypeVar("Loaded")


class PickledByName:
    """Holds weights and no target. Whoever opens it sets `reopening`, which gives a function and its arguments."""

    reopening: Callable[[], tuple[Callable[..., Any], tuple[Any, ...]]] | None = None

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return super().__reduce_ex__(protocol) if self.reopening is None else self.reopening()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class ForkSafe(Generic[Loaded]):
    """What `load` gives, for one thread at a time. It is dropped before a fork, and loaded again when it is next used.

    A child has none of its parent's threads, and would wait for them for ever, in a call or when it exits.
    """

    def __init__(self, load: Callable[[], Loaded]) -> None:
        self._load, self._lock = load, threading.Lock()
        with _FORKING:
            self._loaded: Loaded | None = load()
            _ALL.add(self)

    @contextmanager
    def used(self) -> Iterator[Loaded]:
        with self._lock:
            if self._loaded is None:
                self._loaded = self._load()
            yield self._loaded


_ALL: weakref.WeakSet[ForkSafe[Any]] = weakref.WeakSet()
_FORKING = threading.Lock()
_held = ExitStack()


def _drop_all() -> None:
    _held.enter_context(_FORKING)
    for each in list(_ALL):
        _held.enter_context(each._lock)
        each._loaded = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_drop_all, after_in_parent=_held.close, after_in_child=_held.close)
