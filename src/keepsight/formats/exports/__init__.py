"""Tracks in other tools' formats. Each module minds its format's origin and frame numbering."""

from keepsight.formats.exports import after_effects, blender, coco, cvat, mot, otb, own, yolo
from keepsight.formats.exports.base import Format

FORMATS = {
    "csv": Format("keepsight CSV", own.track_files),
    "mot": Format("MOTChallenge results", mot.result_files),
    "mot-gt": Format("MOTChallenge ground truth", mot.truth_files),
    "cvat": Format("CVAT for video", cvat.files, needs_video=True),
    "coco": Format("COCO, with masks", coco.files, needs_video=True, image_folder=coco.IMAGES),
    "yolo": Format("YOLO", yolo.files, needs_video=True, image_folder=yolo.IMAGES),
    "otb": Format("OTB text", otb.files),
    "blender": Format("Blender script", blender.files, needs_video=True),
    "after-effects": Format("After Effects keyframe data", after_effects.files, needs_video=True),
    "keyframes": Format("Keyframes, for keepsight track", own.keyframe_files),
}
