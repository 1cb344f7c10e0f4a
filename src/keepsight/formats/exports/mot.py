"""MOTChallenge text. Frames, identities and pixels all count from 1."""

from collections.abc import Iterator

from keepsight.formats.exports.base import File, Track
from keepsight.formats.track_csv import TrackRow, pixels_text


def result_files(track: Track) -> Iterator[File]:
    """A row ends with the score and three unused coordinates."""
    yield File("results.txt", (f"{start},{row.score:.4f},-1,-1,-1\n" for start, row in _starts(track)))


def truth_files(track: Track) -> Iterator[File]:
    """A row ends with "consider it", class 1 and full visibility. Scorers ignore a row with less than 1 there."""
    yield File("gt.txt", (f"{start},1,1,1\n" for start, _ in _starts(track)))


def one_based(row: TrackRow) -> str:
    x, y, w, h = row.box
    return ",".join(map(pixels_text, (x + 1, y + 1, w, h)))


def _starts(track: Track) -> Iterator[tuple[str, TrackRow]]:
    rows = (row for row in track.rows() if row.visible)
    return ((f"{row.frame + 1},{track.numbers[row.target]},{one_based(row)}", row) for row in rows)
