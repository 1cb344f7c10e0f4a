"""Importing the runtimes and their tools without their telemetry, and without touching the user's settings."""

import importlib
import os
import sys
import threading
from types import ModuleType
from typing import Any

_TELEMETRY = "openvino_telemetry"
_CONVERTER = "openvino.tools.ovc"
_LOCK = threading.Lock()


def import_quietly(name: str) -> ModuleType:
    """Import `openvino`, `nncf` or `onnxruntime`.

    The first two report their use unless the telemetry package fails to import. The last does unless a variable is set
    in the environment of this process.
    """
    if name == "onnxruntime":
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    postponed = name == "openvino" and name not in sys.modules  # its converter is slow to import, and we never call it
    with _LOCK:
        hidden = {each: sys.modules.get(each) for each in (_TELEMETRY, *[_CONVERTER] * postponed)}
        sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
        try:
            module = importlib.import_module(name)
        finally:
            for each, loaded in hidden.items():
                del sys.modules[each]
                if loaded is not None:
                    sys.modules[each] = loaded
    if postponed:
        vars(module)["__getattr__"] = _postponed
    return module


def _postponed(name: str) -> Any:
    """The user's own program still finds `openvino.convert_model`."""
    if name != "convert_model":
        raise AttributeError(f"module 'openvino' has no attribute {name!r}")
    return import_quietly(_CONVERTER).convert_model
