"""Writing a video that plays like its source."""

import errno
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from keepsight.errors import InputError
from keepsight.media.frames import Frame, Playback

# Neither encoder reorders frames with these options, so packets come out in the order in which frames went in.
_H264 = "libx264", {"preset": "superfast", "crf": "20", "bf": "0"}
_VP9 = "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "crf": "28", "b": "0", "lag-in-frames": "0"}
_KINDS = {".mp4": ("mp4", *_H264), ".mov": ("mov", *_H264), ".mkv": ("matroska", *_H264), ".webm": ("webm", *_VP9)}
_BT709 = 1  # the matrix's number in ITU-T H.273
_FINEST_TICK = Fraction(1, 1_000_000)


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in _KINDS:
        raise InputError(f"{path}: a video's name must end in one of {', '.join(_KINDS)}")


class VideoWriter:
    """Keeps each frame's size and time, with the first frame at time 0. Use it in a `with` block."""

    def __init__(
        self, path: str | os.PathLike[str], playback: Playback | None = None, *, draft: Path | None = None
    ) -> None:
        """`draft` is the file to write, if that is not yet `path`."""
        self._path, self._playback = Path(path), playback or Playback()
        check_video_name(self._path)
        kind, self._codec, self._options = _KINDS[self._path.suffix.lower()]
        self._container = av.open(f"file:{draft or path}", "w", format=kind)
        self._tick = max(self._playback.time_base, _FINEST_TICK)
        self._reformatter = VideoReformatter()
        self._stream: av.VideoStream | None = None
        self._origin, self._stamp = 0.0, -1
        self._durations: deque[int] = deque()

    def write(self, frame: Frame) -> None:
        with self._naming_the_file():
            if self._stream is None:
                self._stream, self._origin = self._add_stream(*frame.image.shape[:2]), frame.time
            picture = self._reformatter.reformat(
                av.VideoFrame.from_ndarray(frame.image, "rgb24"),
                format=self._stream.pix_fmt,
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            self._stamp = max(round((frame.time - self._origin) / self._tick), self._stamp + 1)
            picture.pts, picture.time_base = self._stamp, self._tick
            self._durations.append(max(round((frame.duration or 1 / self._playback.rate) / self._tick), 1))
            self._encode(self._stream, picture)

    def close(self) -> None:
        stream, self._stream = self._stream, None
        with self._naming_the_file(), self._container:
            if stream is not None:
                self._encode(stream, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _add_stream(self, height: int, width: int) -> av.VideoStream:
        stream = self._container.add_stream(self._codec, self._playback.rate, self._options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = width, height
        # H.264 cannot halve the colour planes of an odd size.
        stream.pix_fmt = "yuv444p" if self._codec == "libx264" and (width % 2 or height % 2) else "yuv420p"
        stream.time_base = stream.codec_context.time_base = self._tick
        stream.codec_context.sample_aspect_ratio = self._playback.pixel_aspect
        stream.colorspace, stream.color_range = _BT709, ColorRange.MPEG
        stream.color_primaries, stream.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        stream.thread_type, stream.thread_count = "FRAME", 2  # each thread holds frames of its own
        return stream

    def _encode(self, stream: av.VideoStream, picture: av.VideoFrame | None) -> None:
        for packet in stream.encode(picture):
            packet.duration = self._durations.popleft()
            self._container.mux(packet)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OSError(error.errno or errno.EIO, error.strerror, str(self._path)) from error
