"""Writing a video that plays like its source."""

import errno
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Literal

import av
import cv2
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from keepsight.errors import InputError
from keepsight.media import webm
from keepsight.media.frames import Frame, Playback
from keepsight.media.soundtrack import Packet, Soundtrack

Quality = Literal["low", "medium", "high", "best"]
DEFAULT_QUALITY: Quality = "high"

# Neither encoder looks ahead or reorders frames with these options, so it holds few, and packets come out in order.
_H264 = "libx264", {"preset": "superfast", "bf": "0"}
_VP9 = "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "b": "0", "lag-in-frames": "0"}
_RATE_FACTORS = {
    "libx264": {"low": 28, "medium": 23, "high": 17, "best": 10},
    "libvpx-vp9": {"low": 42, "medium": 30, "high": 16, "best": 6},
}
_KINDS = {".mp4": ("mp4", *_H264), ".mov": ("mov", *_H264), ".mkv": ("matroska", *_H264), ".webm": ("webm", *_VP9)}
# Such a file plays up to its last second after a kill or a full disk, and becomes an ordinary one as it is closed.
_IN_FRAGMENTS = {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "1000000"}
_BT709 = 1  # the matrix's number in ITU-T H.273
_FINEST_TICK = Fraction(1, 1_000_000)


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in _KINDS:
        raise InputError(f"{path}: a video's name must end in one of {', '.join(_KINDS)}")


class VideoWriter(AbstractContextManager["VideoWriter"]):
    """Keeps each frame's time, with the first frame at time 0. Use it in a `with` block.

    The video is 8-bit 4:2:0 in BT.709, which all players show. For H.264, an odd side gains a pixel at its end.

    Args:
        path: its suffix chooses the container.
        draft: the file to write, if that is not yet `path`.
        sound: the source of the frames. If that is a file, its sound and subtitles go in too.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        playback: Playback | None = None,
        *,
        draft: Path | None = None,
        quality: Quality = DEFAULT_QUALITY,
        sound: Path | None = None,
    ) -> None:
        check_video_name(Path(path))
        self._file, self._playback, self._sound = draft or Path(path), playback or Playback(), sound
        kind, self._codec, options = _KINDS[Path(path).suffix.lower()]
        self._options = options | {"crf": str(_RATE_FACTORS[self._codec][quality])}
        self._opened = ExitStack()
        self._container = self._opened.enter_context(av.open(f"file:{self._file}", "w", format=kind))
        self._tick = max(self._playback.time_base, _FINEST_TICK)
        self._reformatter = VideoReformatter()
        self._stream: av.VideoStream | None = None
        self._soundtrack: Soundtrack | None = None
        self._origin, self._stamp, self._end = 0.0, -1, 0
        self._held: Packet | None = None

    def write(self, frame: Frame) -> None:
        image, slowdown = frame.image, float(self._playback.slowdown)
        height, width = image.shape[:2]
        if self._codec == "libx264" and (width % 2 or height % 2):
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        with self._naming_the_file():
            if self._stream is None:
                self._origin = frame.time * slowdown
                self._stream = self._begin(*image.shape[:2])
            picture = self._reformatter.reformat(
                av.VideoFrame.from_ndarray(image, "rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            self._stamp = max(round((frame.time * slowdown - self._origin) / self._tick), self._stamp + 1)
            picture.pts, picture.time_base = self._stamp, self._tick
            duration = frame.duration * slowdown or 1 / self._playback.rate
            self._end = self._stamp + max(round(duration / self._tick), 1)
            self._encode(self._stream, picture)

    def close(self) -> None:
        stream, self._stream = self._stream, None
        with self._naming_the_file(), self._opened:
            if stream is not None:
                self._encode(stream, None)
                self._write_until(self._end, last=True)

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self, height: int, width: int) -> av.VideoStream:
        stream = self._container.add_stream(self._codec, self._playback.rate, self._options)
        assert isinstance(stream, av.VideoStream)
        encoder, pixel_aspect = stream.codec_context, self._playback.pixel_aspect
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        stream.time_base = encoder.time_base = self._tick
        encoder.sample_aspect_ratio = pixel_aspect
        encoder.colorspace, encoder.color_range = _BT709, ColorRange.MPEG
        encoder.color_primaries, encoder.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        encoder.thread_type, encoder.thread_count = "SLICE", min(os.cpu_count() or 1, 4)  # they share a frame's memory
        if self._container.format.name == "webm" and pixel_aspect != 1:
            stream.metadata["title"] = webm.PLACEHOLDER
            self._opened.callback(webm.state_pixel_aspect, self._file, width, height, pixel_aspect)
            self._opened.callback(self._container.close)
        if self._sound is not None and self._sound.is_file():  # a pipe cannot be read twice
            with suppress(InputError):  # a stack of images that FFmpeg does not read
                soundtrack = Soundtrack(self._sound, self._container, self._origin)
                self._soundtrack = self._opened.enter_context(closing(soundtrack))
        # Subtitles can overlap, which fragments do not allow.
        if self._container.format.name in ("mp4", "mov") and not self._container.streams.subtitles:
            self._container.container_options.update(_IN_FRAGMENTS)
        return stream

    def _encode(self, stream: av.VideoStream, picture: av.VideoFrame | None) -> None:
        for packet in stream.encode(picture):
            self._write_until(packet.pts or 0)
            self._held = packet

    def _write_until(self, stamp: int, *, last: bool = False) -> None:
        """A frame lasts exactly until the next. In fragments, FFmpeg can abort on packets that overlap."""
        held, self._held = self._held, None
        if held is not None:
            held.duration = stamp - (held.pts or 0)
            self._container.mux(held)
            if self._soundtrack is not None:
                self._soundtrack.write_until(float(stamp * self._tick), last=last)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OSError(error.errno or errno.EIO, error.strerror, str(self._file)) from error
