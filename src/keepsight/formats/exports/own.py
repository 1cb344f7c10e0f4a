"""Our own CSV, the keyframes from which `keepsight track` makes it again, and the list of targets."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from keepsight.formats.exports.base import File, Track
from keepsight.formats.keyframe_text import keyframes_text
from keepsight.formats.spreadsheet import to_cell
from keepsight.formats.track_csv import TrackWriter


def track_files(track: Track) -> Iterator[File]:
    yield File("track.csv", _pieces(track))


def keyframe_files(track: Track) -> Iterator[File]:
    yield File("keyframes.csv", [keyframes_text(track.keyframes())])


def target_files(track: Track) -> Iterator[File]:
    rows = [(number, to_cell(label), to_cell(track.classes[label])) for label, number in track.numbers.items()]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([("number", "target", "class"), *sorted(rows)])
    yield File("targets.csv", [text.getvalue()])


def _pieces(track: Track) -> Iterator[bytes]:
    writer, rows = TrackWriter(buffer := io.BytesIO(), rotated=track.rotated), track.rows()
    while piece := buffer.getvalue():
        yield piece
        buffer.seek(0)
        buffer.truncate()
        writer.write(islice(rows, 1000))
