"""A Python script for Blender, which makes an animated empty and a motion track of each target."""

from collections.abc import Iterator

from keepsight.formats.exports.base import File, Track
from keepsight.formats.exports.editors import Clip, clip_of, shown_changes, timeline

_OPENING = """\
# Written by keepsight. Open it in Blender's Text Editor and choose Run Script.
import os

import bpy

"""
_PROGRAM = """

def add_empty(label, boxes, shown):
    # The picture lies in the XY plane, centred on the origin and 1 high, as an image plane does.
    empty = bpy.data.objects.new(label, None)
    empty.empty_display_type = "CUBE"
    empty.empty_display_size = 0.5
    bpy.context.scene.collection.objects.link(empty)
    for frame, (x, y, w, h) in boxes.items():
        empty.location = (x - WIDTH / 2) / HEIGHT, (HEIGHT / 2 - y) / HEIGHT, 0
        empty.scale = w / HEIGHT, h / HEIGHT, min(w, h) / HEIGHT
        empty.keyframe_insert("location", frame=frame)
        empty.keyframe_insert("scale", frame=frame)
    for frame, is_shown in shown.items():
        empty.hide_viewport = empty.hide_render = not is_shown
        empty.keyframe_insert("hide_viewport", frame=frame)
        empty.keyframe_insert("hide_render", frame=frame)


def add_track(clip, label, boxes, shown):
    track = clip.tracking.tracks.new(name=label, frame=1)
    for frame, (x, y, w, h) in boxes.items():
        marker = track.markers.insert_frame(frame, co=(x / WIDTH, 1 - y / HEIGHT))
        right, top = w / WIDTH / 2, h / HEIGHT / 2
        marker.search_min, marker.search_max = (-2 * right, -2 * top), (2 * right, 2 * top)
        marker.pattern_corners = (-right, -top), (right, -top), (right, top), (-right, top)
    for frame, is_shown in shown.items():
        if not is_shown:
            nearest = boxes.get(frame - 1) or boxes.get(frame + 1) or (0, HEIGHT)
            track.markers.insert_frame(frame, co=(nearest[0] / WIDTH, 1 - nearest[1] / HEIGHT)).mute = True


def find_clip():
    # The video if it is open already or lies beside this script, or else the only clip of its size.
    for clip in bpy.data.movieclips:
        if VIDEO and bpy.path.basename(clip.filepath) == VIDEO:
            return clip
    script = getattr(getattr(bpy.context, "space_data", None), "text", None)
    beside = os.path.join(os.path.dirname(bpy.path.abspath(script.filepath) if script else __file__), VIDEO)
    if os.path.isfile(beside):
        return bpy.data.movieclips.load(os.path.abspath(beside))
    alike = [clip for clip in bpy.data.movieclips if tuple(clip.size) == (WIDTH, HEIGHT)]
    return alike[0] if len(alike) == 1 else None


clip = find_clip()
for label, boxes, shown in TARGETS:
    add_empty(label, boxes, shown)
    if clip:
        add_track(clip, label, boxes, shown)
if not clip:
    print("keepsight: for motion tracks too, open the video in the Movie Clip Editor and run this again")
scene = bpy.context.scene
scene.frame_end = max(scene.frame_end, *(max(boxes, default=1) for _, boxes, _ in TARGETS))
scene.frame_set(scene.frame_current)
"""


def files(track: Track) -> Iterator[File]:
    yield File("track.py", _pieces(track, clip_of(track)))


def _pieces(track: Track, video: Clip) -> Iterator[str]:
    """Users' text goes in only as Python's own ASCII literals, so none of it can run."""
    yield f"{_OPENING}VIDEO, WIDTH, HEIGHT = {video.name!a}, {video.width}, {video.height}\n"
    yield "# Each has a label, the centre and size in pixels by frame from 1, and where it is shown or hidden.\n"
    yield "TARGETS = [\n"
    for label in track.labels:
        boxes = timeline(track, label, video.rate)
        yield f"    ({label!a}, {{\n"
        for frame, box in boxes.items():
            yield f"        {frame + 1}: ({', '.join(f'{value:z.3f}' for value in (*box.centre, box.w, box.h))}),\n"
        yield f"    }}, { {frame + 1: shown for frame, shown in shown_changes(boxes).items()} }),\n"
    yield f"]\n{_PROGRAM}"
