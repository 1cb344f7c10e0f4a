"""Telling weights apart by their content."""

import hashlib
from pathlib import Path


def weights_digest(path: Path) -> str:
    """The SHA-256 of a file, as `sha256sum` prints it, or of a folder's files joined, leaving out its pages of text."""
    files = sorted(file for file in path.rglob("*") if file.is_file() and file.suffix != ".md")
    digest = hashlib.sha256()
    for file in files if path.is_dir() else [path]:
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()
