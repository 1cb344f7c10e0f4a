"""A YOLO detection set in Ultralytics' layout, with a class for each target. Boxes are relative centres and sizes."""

import json
from collections.abc import Iterator

import numpy as np

from keepsight.formats.exports.base import File, Track, frame_stem, places, visible_by_frame
from keepsight.geometry.boxes import Box

IMAGES = "images/train"


def files(track: Track) -> Iterator[File]:
    assert track.video is not None
    whole, classes = Box(0, 0, track.video.width, track.video.height), places(track, 0)
    # A JSON string is a YAML string, whatever the label holds. Ultralytics insists on a validation set.
    names = [f"  {number}: {json.dumps(label, ensure_ascii=False)}\n" for label, number in classes.items()]
    yield File("data.yaml", [f"train: {IMAGES}\nval: {IMAGES}\nnames:\n", *names])
    for frame, rows in visible_by_frame(track):
        lines = []
        for row in rows:
            # Trainers reject an image with a box that reaches past its edge.
            if (box := Box.from_xyxy(*np.clip(row.box.relative_to(whole).xyxy, 0, 1))).area > 0:
                lines.append("{} {:.7f} {:.7f} {:.7f} {:.7f}\n".format(classes[row.target], *box.centre, box.w, box.h))
        yield File(f"labels/train/{frame_stem(frame)}.txt", lines)
