"""Keeping two runs from adding to one file."""

import sys
from contextlib import suppress
from typing import IO

from keepsight.errors import InputError


def lock(file: IO[bytes]) -> None:
    """Hold the file until it is closed, which a kill does too. Windows and some network disks have no such locks."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{file.name}: another run is still writing it") from None
