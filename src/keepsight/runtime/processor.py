"""What the runtimes need to know about this machine."""

import os
import platform

from keepsight.weights.exports import Manifest


def thread_limit() -> int | None:
    """The limit that PyTorch and NumPy obey too."""
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(first) or None if first.isdecimal() else None


def runs_int8_fast() -> bool:
    """On other processors the runtimes emulate much of it, and its accuracy has not been measured there."""
    return platform.machine().lower() in ("x86_64", "amd64")


def measured_precision(manifest: Manifest) -> str | None:
    """The default for an export that vouches for int8. It vouches for no other reduced precision."""
    if manifest.default_precision is None:
        return None
    return manifest.default_precision if runs_int8_fast() else "float32"
