"""A YOLO training set in Ultralytics' layout. Boxes are centres and sizes, and all is in fractions of the frame."""

import json
from collections.abc import Iterator

import numpy as np

from keepsight.errors import InputError
from keepsight.formats.exports.base import File, Track, class_numbers, frame_stem, frames_of, visible_by_frame
from keepsight.formats.track_csv import TrackRow
from keepsight.geometry.boxes import Box
from keepsight.geometry.instances import single_polygon
from keepsight.geometry.polygons import box_corners

TRAINING_SHARE = 0.8


def files(track: Track, *, masks: bool) -> Iterator[File]:
    """With `masks`, a track that has them gives polygons in place of boxes."""
    assert track.video is not None
    whole, classes = Box(0, 0, track.video.width, track.video.height), class_numbers(track, 0)
    if not (parts := _parts(track, masks)):
        raise InputError(
            "every frame has a target that is lost or not tracked, which a detector would learn as background; "
            "mark those stretches absent, or export fewer targets"
        )
    # A JSON string is a YAML string, whatever the name holds.
    names = [f"  {number}: {json.dumps(name, ensure_ascii=False)}\n" for name, number in classes.items()]
    yield File("data.yaml", ["train: images/train\nval: images/val\nnames:\n", *names])
    for frame, rows in visible_by_frame(track):
        if frame in parts:
            shapes = [(classes[track.classes[row.target]], _shape(row, whole, masks and track.masked)) for row in rows]
            lines = [f"{number}{' %.7f' * len(shape) % tuple(shape)}\n" for number, shape in shapes if shape]
            yield File(f"labels/{parts[frame]}/{frame_stem(frame)}.txt", lines)


def images(track: Track, *, masks: bool) -> dict[int, str]:
    return {frame: f"images/{part}" for frame, part in _parts(track, masks).items()}


def _parts(track: Track, masks: bool) -> dict[int, str]:
    """The frames whose labels are complete, each with "train" or "val".

    Neighbouring frames are nearly the same picture, so validation is one stretch: that with the targets' last frames.
    """
    frames = frames_of(track, "tracked") - frames_of(track, "lost", "untracked")
    if masks and track.masked:
        frames -= frames_of(track, "unmasked")
    if not (seen := sorted(frames & frames_of(track, "seen"))):
        return {}
    last = seen[max(int(TRAINING_SHARE * len(seen)), 1) - 1]
    return {frame: "train" if frame <= last else "val" for frame in sorted(frames)}


def _shape(row: TrackRow, whole: Box, as_polygon: bool) -> list[float]:
    # Trainers reject an image with a box that reaches past its edge, and a set that mixes boxes with polygons.
    box = Box.from_xyxy(*(min(max(edge, 0), 1) for edge in row.box.relative_to(whole).xyxy))
    if not box.area > 0:
        return []
    if not as_polygon:
        return [*box.centre, box.w, box.h]
    points = single_polygon(row.mask) / whole[2:] if row.mask is not None and row.mask.w else box_corners(box)
    return list(np.ravel(points))
