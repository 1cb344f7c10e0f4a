"""Our own CSV, and the keyframes from which `keepsight track` makes it again."""

import io
from collections.abc import Iterator
from itertools import islice

from keepsight.formats.exports.base import File, Track
from keepsight.formats.keyframe_text import keyframes_text
from keepsight.formats.track_csv import TrackWriter


def track_files(track: Track) -> Iterator[File]:
    yield File("track.csv", _pieces(track))


def keyframe_files(track: Track) -> Iterator[File]:
    yield File("keyframes.csv", [keyframes_text(track.keyframes())])


def _pieces(track: Track) -> Iterator[bytes]:
    writer, rows = TrackWriter(buffer := io.BytesIO(), rotated=track.rotated), track.rows()
    while piece := buffer.getvalue():
        yield piece
        buffer.seek(0)
        buffer.truncate()
        writer.write(islice(rows, 1000))
