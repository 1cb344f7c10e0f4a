"""OTB text: a file for each target and a line for every frame. Pixels count from 1, as in MATLAB."""

from collections.abc import Iterator
from itertools import repeat

from keepsight.errors import InputError
from keepsight.formats.exports.base import File, Track
from keepsight.formats.exports.mot import one_based

MAX_FILLED = 20_000_000  # lines for frames that have no row; one mistyped frame number would ask for gigabytes
_ABSENT = "NaN,NaN,NaN,NaN\n"


def files(track: Track) -> Iterator[File]:
    length = track.video.length if track.video else 1 + max(row.frame for row in track.rows())
    if length > MAX_FILLED and length - sum(1 for _ in track.rows()) > MAX_FILLED:
        raise InputError(f"otb has a line for each of {length:,} frames; the limit is {MAX_FILLED:,} without a row")
    for label, number in track.numbers.items():
        name = f"groundtruth_rect.{number}.txt" if len(track.labels) > 1 else "groundtruth_rect.txt"
        yield File(name, _lines(track, label, length))


def _lines(track: Track, label: str, length: int) -> Iterator[str]:
    written = 0
    for row in track.rows(label):
        if row.visible:
            yield from repeat(_ABSENT, row.frame - written)
            yield f"{one_based(row)}\n"
            written = row.frame + 1
    yield from repeat(_ABSENT, length - written)
