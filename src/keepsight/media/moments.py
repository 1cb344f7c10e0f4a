"""A place in a video, as a frame's number or a time."""

import re
from datetime import timedelta
from typing import TypeAlias

from keepsight.errors import InputError

Position: TypeAlias = int | timedelta
SLACK = 1e-6  # seconds; a time copied from a track's CSV is rounded, and must still name its frame

_SECONDS = r"(\d{1,7}(?:[.,]\d+)?)"
_TIME = re.compile(rf"(?:(\d{{1,4}}):)?(\d{{1,6}}):{_SECONDS}|{_SECONDS} ?s")


def parse_position(text: str) -> Position:
    """A bare number is a frame. A time is 1.5s, 0:01.5 or 1:02:03."""
    if re.fullmatch(r"\+?\d{1,12}", text := text.strip()):
        return int(text)
    if match := _TIME.fullmatch(text):
        hours, minutes, seconds, bare = (float((part or "0").replace(",", ".")) for part in match.groups())
        if seconds < 60 and (minutes < 60 or match[1] is None):
            return timedelta(hours=hours, minutes=minutes, seconds=seconds + bare)
    raise InputError(f"give a frame's number from 0, like 36, or a time, like 0:01.5 or 1.5s; got {text[:40]!r}")


def position_text(position: Position | None) -> str:
    return f"{position.total_seconds():g} s" if isinstance(position, timedelta) else str(position)
