"""COCO instances, with a category for each class. Pixels count from 0, and ids from 1."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from keepsight.formats.exports.base import File, Track, class_numbers, frame_stem, frames_of, visible_by_frame
from keepsight.formats.track_csv import TrackRow
from keepsight.geometry.regions import RunLengthMask


def files(track: Track) -> Iterator[File]:
    yield File("annotations/instances_default.json", _document(track))


def images(track: Track) -> dict[int, str]:
    """A frame without annotations says that there is no target, so it is left out unless that is known."""
    unknown = frames_of(track, "lost", "untracked") - frames_of(track, "seen")
    return dict.fromkeys(sorted(frames_of(track, "tracked") - unknown), "images/default")


def column_runs(mask: RunLengthMask, width: int, height: int) -> list[int]:
    """COCO's run lengths, which go down the columns of the whole frame and start with background."""
    columns = mask.decode(mask.w, height, left=mask.x).T.ravel()
    changes = np.flatnonzero(np.diff(columns, prepend=False, append=False)) + mask.x * height
    return np.diff(changes[changes < width * height], prepend=0, append=width * height).tolist()


def _document(track: Track) -> Iterator[str]:
    assert track.video is not None
    width, height, categories = track.video.width, track.video.height, class_numbers(track, 1)
    frames = (
        {"id": frame + 1, "file_name": f"{frame_stem(frame)}.jpg", "width": width, "height": height}
        for frame in images(track)
    )
    rows = (row for _, visible in visible_by_frame(track) for row in visible)
    annotations = (
        _annotation(number, row, categories[track.classes[row.target]], width, height)
        | {"attributes": {"track_id": track.numbers[row.target], "name": row.target}}
        for number, row in enumerate(rows, 1)
    )
    yield '{"info": {}, "licenses": []'
    yield from _member(
        "categories", ({"id": id_, "name": name, "supercategory": ""} for name, id_ in categories.items())
    )
    yield from _member("images", frames)
    yield from _member("annotations", annotations)
    yield "}\n"


def _annotation(number: int, row: TrackRow, category: int, width: int, height: int) -> dict[str, Any]:
    area, segmentation = round(row.box.area, 3), None
    if row.mask is not None and (pixels := int(row.mask.runs[1::2].sum())):
        area, segmentation = pixels, {"size": [height, width], "counts": column_runs(row.mask, width, height)}
    return {
        "id": number,
        "image_id": row.frame + 1,
        "category_id": category,
        "bbox": [round(value, 3) for value in row.box],
        "area": area,
        "segmentation": segmentation or [],
        "iscrowd": 0,
        "score": round(row.score, 4),
    }


def _member(name: str, items: Iterable[dict[str, Any]]) -> Iterator[str]:
    yield f',\n"{name}": ['
    for count, item in enumerate(items):
        yield f"{',' * bool(count)}\n{json.dumps(item)}"
    yield "\n]"
