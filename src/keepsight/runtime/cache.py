"""Keeping the conversions of checkpoints, so that each is made once."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from keepsight.weights.digests import weights_digest
from keepsight.weights.exports import is_export

VARIABLE = "KEEPSIGHT_CACHE"
KEPT = 8  # conversions; each is as large as its checkpoint
_PACKAGE = Path(__file__).parents[1]
_CODE = ("methods/**/*.py", "nn/**/*.py", "weights/*.py", "runtime/conversion.py")  # all that shapes a graph


def cache_folder() -> Path | None:
    """Where conversions are kept, or None if the user has turned them off or has no home."""
    if (chosen := os.environ.get(VARIABLE)) == "off":
        return None
    root = Path(chosen) if chosen else Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "keepsight")
    with suppress(RuntimeError):
        return root.expanduser() / "keepsight-conversions"
    return None


def conversion_key(name: str, weights: Path, settings: dict[str, Any]) -> str:
    """It changes with the content of the weights file, the settings, and the code that would convert them."""
    from importlib.metadata import version  # slow to import

    digest = hashlib.sha256(weights_digest(weights).encode())
    versions = [version(package) for package in ("keepsight", "torch", "timm", "onnxscript")]
    digest.update(json.dumps([settings, versions], sort_keys=True).encode())
    for source in sorted(path for pattern in _CODE for path in _PACKAGE.glob(pattern)):
        digest.update(source.read_bytes())
    return f"{name}-{digest.hexdigest()[:20]}"


def pack_key(name: str, weights: Path, pack: Path) -> str:
    """For an export that is put together from shipped graphs, on which no code has a bearing."""
    return f"{name}-{weights_digest(weights)[:10]}{weights_digest(pack)[:10]}"


def cached_export(cache: Path, key: str, write: Callable[[Path], None]) -> Path:
    """The export folder of that key, which `write` fills if no process has yet. It appears whole or not at all."""
    folder = cache / key
    if not is_export(folder):
        from filelock import FileLock

        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / ".lock"):
            if not is_export(folder):
                _add(folder, write)
    with suppress(OSError):  # a shared cache may be read-only
        os.utime(folder)
    return folder


def _add(folder: Path, write: Callable[[Path], None]) -> None:
    draft = folder.with_name(".unfinished")

    def discard(path: Path) -> None:
        """By way of the draft's name, so that no process meets half a folder."""
        with suppress(OSError):
            path.rename(draft)
        shutil.rmtree(draft, ignore_errors=True)

    discard(draft)
    discard(folder)
    try:
        write(draft)
        draft.rename(folder)
    finally:
        discard(draft)
    by_use = sorted(filter(is_export, folder.parent.iterdir()), key=lambda path: path.stat().st_mtime, reverse=True)
    for old in by_use[KEPT:]:
        discard(old)
