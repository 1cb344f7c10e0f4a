"""Importing the runtimes and their tools without their telemetry, and without touching the user's settings."""

import importlib
import sys
import threading
from types import ModuleType

_TELEMETRY = "openvino_telemetry"
_LOCK = threading.Lock()


def import_quietly(name: str) -> ModuleType:
    """Import `openvino` or `nncf`. Both report their use unless the telemetry package fails to import."""
    with _LOCK:
        loaded = sys.modules.get(_TELEMETRY)
        sys.modules[_TELEMETRY] = None  # type: ignore[assignment]
        try:
            return importlib.import_module(name)
        finally:
            del sys.modules[_TELEMETRY]
            if loaded is not None:
                sys.modules[_TELEMETRY] = loaded
