"""Tracks in other tools' formats. Each module minds its format's origin and frame numbering."""

from functools import partial

from keepsight.formats.exports import after_effects, blender, coco, cvat, mot, otb, own, yolo
from keepsight.formats.exports.base import Format


def _yolo(title: str, *, masks: bool) -> Format:
    files, images = partial(yolo.files, masks=masks), partial(yolo.images, masks=masks)
    return Format(title, files, needs_video=True, images=images, has_masks=masks)


FORMATS = {
    "csv": Format("keepsight CSV", own.track_files),
    "mot": Format("MOTChallenge results", mot.result_files, numbered=True),
    "mot-gt": Format("MOTChallenge ground truth", mot.truth_files, numbered=True),
    "cvat": Format("CVAT for video", cvat.files, needs_video=True),
    "coco": Format("COCO", coco.files, needs_video=True, images=coco.images, has_masks=True),
    "yolo": _yolo("YOLO, with any masks", masks=True),
    "yolo-boxes": _yolo("YOLO, boxes only", masks=False),
    "otb": Format("OTB text", otb.files, numbered=True),
    "blender": Format("Blender script", blender.files),
    "after-effects": Format("After Effects keyframe data", after_effects.files, numbered=True),
    "keyframes": Format("Keyframes, for keepsight track", own.keyframe_files),
    "targets": Format("List of the targets", own.target_files),
}
