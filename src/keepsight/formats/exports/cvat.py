"""CVAT for video 1.1. Frames and pixels count from 0."""

from collections.abc import Iterator
from itertools import chain, pairwise
from xml.sax.saxutils import escape, quoteattr

from keepsight.formats.exports.base import File, Track
from keepsight.formats.track_csv import pixels_text
from keepsight.geometry.boxes import Box


def files(track: Track) -> Iterator[File]:
    yield File("annotations.xml", _document(track))


def _document(track: Track) -> Iterator[str]:
    video = track.video
    assert video is not None
    labels = "".join(f"<label><name>{escape(label)}</name><attributes/></label>" for label in track.labels)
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
            yield f'  <track id="{number}" label={quoteattr(label)} source="semi-auto">\n'
            yield from chain([first], boxes)
            yield "  </track>\n"
    yield "</annotations>\n"


def _boxes(track: Track, label: str, length: int) -> Iterator[str]:
    """CVAT carries a box on until one is "outside", and interpolates over those that are not keyframes."""
    for row, following in pairwise(chain((row for row in track.rows(label) if row.visible), [None])):
        assert row is not None
        yield _box(row.frame, row.box, outside=False)
        if row.frame + 1 < (following.frame if following else length):
            yield _box(row.frame + 1, row.box, outside=True)


def _box(frame: int, box: Box, *, outside: bool) -> str:
    corners = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*map(pixels_text, box.xyxy))
    return f'    <box frame="{frame}" keyframe="1" outside="{outside:d}" occluded="0" {corners} z_order="0"/>\n'
