"""From a decoded frame to the RGB picture that a player shows."""

from collections import deque
from functools import partial
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import Colorspace, VideoReformatter

from keepsight.arrays import Image, Mask
from keepsight.geometry.pictures import LARGEST_WHOLE, Picture, Pixels

# The colour matrices that FFmpeg's scaler accepts, by their numbers in ITU-T H.273. 2 is "unspecified".
_CONVERTIBLE = (0, 1, 2, 4, 5, 6, 7, 9)
# With even sides, a piece of these converts to the very bytes that the whole frame does.
PIECEWISE_FORMATS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuv420p10le", "yuv422p10le")
_MARGIN = 16  # px; it covers the interpolation of colour, and keeps a piece on the scaler's blocks of pixels
_REMEMBERED = 8  # frames; more than the decoder can be ahead of the video writer


class _Orientation(NamedTuple):
    transposed: bool = False
    mirrored: bool = False
    upturned: bool = False

    def shown(self, image: Image) -> Image:
        if self.transposed:
            image = cv2.transpose(image)
        if self.mirrored:
            image = cv2.flip(image, 1)
        return cv2.flip(image, 0) if self.upturned else image

    def shown_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """Height and width."""
        return (frame.width, frame.height) if self.transposed else (frame.height, frame.width)

    def stored_span(self, frame: av.VideoFrame, rows: slice, columns: slice) -> tuple[slice, slice]:
        height, width = self.shown_size(frame)
        if self.upturned:
            rows = slice(height - rows.stop, height - rows.start)
        if self.mirrored:
            columns = slice(width - columns.stop, width - columns.start)
        return (columns, rows) if self.transposed else (rows, columns)


class PictureConverter:
    """Converts the frames of one stream, in order."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self.orientation = _Orientation()
        self._lately_asked: deque[Mask] = deque(maxlen=_REMEMBERED)

    def note_orientation(self, frame: av.VideoFrame) -> None:
        """Some codecs state the display matrix on one frame only, so every frame must pass through here."""
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            (a, b, _), (c, d, _), _ = np.frombuffer(matrix, np.int32).reshape(3, 3).tolist()
            transposed = abs(b) > abs(a)
            self.orientation = _Orientation(transposed, *((c < 0, b < 0) if transposed else (a < 0, d < 0)))

    def convert(self, frame: av.VideoFrame) -> Pixels:
        """Of a large frame, what was looked at in the last few is converted now, and the rest on demand."""
        if frame.width * frame.height <= LARGEST_WHOLE or not _converts_piecewise(frame):
            return np.ascontiguousarray(self.orientation.shown(_as_rgb(frame, self._reformatter)))
        picture = Picture(*self.orientation.shown_size(frame), partial(_shown_piece, frame, self.orientation))
        if asked := [tiles for tiles in self._lately_asked if tiles.shape == picture.asked.shape]:
            picture.prepare(np.logical_or.reduce(asked))
        self._lately_asked.append(picture.asked)
        return picture


def _converts_piecewise(frame: av.VideoFrame) -> bool:
    is_even = frame.width % 2 == frame.height % 2 == 0
    return is_even and frame.format.name in PIECEWISE_FORMATS and not frame.interlaced_frame


def _as_rgb(frame: av.VideoFrame, reformatter: VideoReformatter) -> Image:
    matrix = None if frame.colorspace in _CONVERTIBLE else Colorspace.ITU709
    rgb = reformatter.reformat(frame, format="rgb24", src_colorspace=matrix, dst_colorspace=matrix, threads=1)
    return rgb.to_ndarray().copy() if rgb is frame else rgb.to_ndarray()  # the decoder builds later frames on its own


def _shown_piece(frame: av.VideoFrame, orientation: _Orientation, rows: slice, columns: slice) -> Image:
    """It may run in any thread, so it shares no scaler."""
    rows, columns = orientation.stored_span(frame, rows, columns)
    (top, bottom), (left, right) = _with_margin(rows, frame.height), _with_margin(columns, frame.width)
    rgb = _as_rgb(_cropped(frame, left, top, right - left, bottom - top), VideoReformatter())
    return orientation.shown(rgb[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left])


def _with_margin(span: slice, length: int) -> tuple[int, int]:
    return max(0, (span.start // _MARGIN - 1) * _MARGIN), min(length, (span.stop // _MARGIN + 2) * _MARGIN)


def _cropped(frame: av.VideoFrame, x: int, y: int, w: int, h: int) -> av.VideoFrame:
    """A view of the frame's memory, with all that it says about its colours."""
    graph = Graph()
    graph.threads = 1
    colours = f"colorspace={frame.colorspace}:range={frame.color_range}"
    source = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1:{colours}"
    graph.link_nodes(graph.add("buffer", source), graph.add("crop", f"{w}:{h}:{x}:{y}"), graph.add("buffersink"))
    graph.vpush(frame)
    return graph.vpull()
