"""CVAT for video 1.1. Frames and pixels count from 0."""

from collections.abc import Iterator
from itertools import chain, pairwise
from xml.sax.saxutils import escape, quoteattr

from keepsight.formats.exports.base import File, Track, class_numbers
from keepsight.formats.track_csv import pixels_text
from keepsight.geometry.boxes import Box

# CVAT's labels are our classes, so a target that has a class keeps its name in an attribute.
_ATTRIBUTES = (
    "<attributes><attribute><name>name</name><mutable>False</mutable><input_type>text</input_type>"
    "<default_value/><values/></attribute></attributes>"
)


def files(track: Track) -> Iterator[File]:
    yield File("annotations.xml", _document(track))


def _document(track: Track) -> Iterator[str]:
    video = track.video
    assert video is not None
    attributes = _ATTRIBUTES if any(label != name for label, name in track.classes.items()) else "<attributes/>"
    labels = "".join(f"<label><name>{escape(name)}</name>{attributes}</label>" for name in class_numbers(track, 0))
    yield f"""<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <size>{video.length}</size>
      <mode>interpolation</mode>
      <start_frame>0</start_frame>
      <stop_frame>{video.length - 1}</stop_frame>
      <labels>{labels}</labels>
      <original_size><width>{video.width}</width><height>{video.height}</height></original_size>
    </task>
  </meta>
"""
    for number, label in enumerate(track.labels):
        if (first := next(boxes := _boxes(track, label, video.length), None)) is not None:
            yield f'  <track id="{number}" label={quoteattr(track.classes[label])} source="semi-auto">\n'
            yield from chain([first], boxes)
            yield "  </track>\n"
    yield "</annotations>\n"


def _boxes(track: Track, label: str, length: int) -> Iterator[str]:
    """CVAT carries a box on until one is "outside", and interpolates over those that are not keyframes."""
    name = f'<attribute name="name">{escape(label)}</attribute>' if track.classes[label] != label else ""
    for row, following in pairwise(chain((row for row in track.rows(label) if row.visible), [None])):
        assert row is not None
        yield _box(row.frame, row.box, name, outside=False)
        if row.frame + 1 < (following.frame if following else length):
            yield _box(row.frame + 1, row.box, name, outside=True)


def _box(frame: int, box: Box, name: str, *, outside: bool) -> str:
    corners = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*map(pixels_text, box.xyxy))
    return (
        f'    <box frame="{frame}" keyframe="1" outside="{outside:d}" occluded="0" {corners} z_order="0">{name}</box>\n'
    )
