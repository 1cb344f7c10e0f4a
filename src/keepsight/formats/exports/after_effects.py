"""After Effects' keyframe data: the text that it puts on the clipboard for one layer, and takes back by pasting."""

from collections.abc import Iterable, Iterator

from keepsight.formats.exports.base import File, Track
from keepsight.formats.exports.editors import Clip, clip_of, shown_changes, timeline
from keepsight.geometry.boxes import Box


def files(track: Track) -> Iterator[File]:
    clip = clip_of(track)
    for label, number in track.numbers.items():
        lines = _lines(timeline(track, label, clip.rate), clip)
        yield File(f"keyframe_data.{number}.txt", (f"{line}\r\n" for line in lines))


def _lines(boxes: dict[int, Box], clip: Clip) -> Iterator[str]:
    yield from ("Adobe After Effects 8.0 Keyframe Data", "", f"\tUnits Per Second\t{round(clip.rate, 3):g}")
    yield from (f"\tSource Width\t{clip.width}", f"\tSource Height\t{clip.height}")
    yield from ("\tSource Pixel Aspect Ratio\t1", "\tComp Pixel Aspect Ratio\t1", "")
    if first := next(iter(boxes.values()), None):
        yield from _table("Position", _axes("pixels"), ((frame, *box.centre, 0) for frame, box in boxes.items()))
        # One factor for both sides, so that what follows the target is not squashed as it turns.
        sizes = ((frame, 100 * (box.area / first.area) ** 0.5 if first.area else 100) for frame, box in boxes.items())
        yield from _table("Scale", _axes("percent"), ((frame, size, size, 100) for frame, size in sizes))
    yield from _table("Opacity", ["percent"], ((frame, 100 * shown) for frame, shown in shown_changes(boxes).items()))
    yield from ("", "End of Keyframe Data")


def _axes(unit: str) -> list[str]:
    return [f"{axis} {unit}" for axis in "XYZ"]


def _table(name: str, columns: list[str], rows: Iterable[tuple[float, ...]]) -> Iterator[str]:
    yield f"Transform\t{name}"
    yield "\t".join(["", "Frame", *columns, ""])
    yield from ("\t".join(["", *(f"{round(value, 3):z.10g}" for value in row), ""]) for row in rows)
    yield ""
