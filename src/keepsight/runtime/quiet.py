"""Importing the runtimes and their tools without their telemetry, and without touching the user's settings."""

import importlib
import os
import sys
import threading
from types import ModuleType

_TELEMETRY = "openvino_telemetry"
_LOCK = threading.Lock()


def import_quietly(name: str) -> ModuleType:
    """Import `openvino`, `nncf` or `onnxruntime`.

    The first two report their use unless the telemetry package fails to import. The last does unless a variable is set
    in the environment of this process.
    """
    if name == "onnxruntime":
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with _LOCK:
        loaded = sys.modules.get(_TELEMETRY)
        sys.modules[_TELEMETRY] = None  # type: ignore[assignment]
        try:
            return importlib.import_module(name)
        finally:
            del sys.modules[_TELEMETRY]
            if loaded is not None:
                sys.modules[_TELEMETRY] = loaded
