"""A video file, stream or camera as a source of frames."""

import dataclasses
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from keepsight.errors import InputError
from keepsight.media.containers import reason
from keepsight.media.damage import DamageError, sound_packets
from keepsight.media.frames import DEFAULT_RATE, MAX_FRAME_SIDE, Frame, Playback, check_size
from keepsight.media.pictures import PictureConverter

_TEXT_FORMATS = ("adf", "bin", "idf", "tty", "xbin")  # FFmpeg would show any text file as a scrolling terminal


class VideoReader:
    """Takes over `container` and closes it. `path` is its file, if it is an ordinary one."""

    def __init__(self, container: InputContainer, name: str, *, live: bool = False, path: Path | None = None) -> None:
        self._container, self._path, self.name, self.live = container, path, name, live
        try:
            self._stream = stream = _video_stream(container, name)
        except InputError:
            container.close()
            raise
        stream.codec_context.options = {"max_pixels": str(MAX_FRAME_SIDE**2)}
        # Decoding several frames at once costs memory and delay, and pays only for large ones.
        if not live and stream.width * stream.height > 1920 * 1088:
            stream.thread_type, stream.thread_count = "AUTO", 4
        rate = stream.guessed_rate or stream.average_rate or DEFAULT_RATE
        self.playback = Playback(rate, stream.time_base or 1 / rate, stream.sample_aspect_ratio or Fraction(1))
        self.length = None if live else stream.frames or round((container.duration or 0) / av.time_base * rate) or None

    def read(self, start: int) -> Generator[Frame, None, None]:
        converter, playback = PictureConverter(), self.playback
        clock = Clock(playback, decode_order=self._container.format.name == "avi")
        index, time = 0, 0.0
        try:
            with closing(self._decode_live() if self.live else self._decode()) as decoded:
                for frame in decoded:
                    check_size(frame.width, frame.height, f"{self.name}: frame {index}")
                    converter.note_orientation(frame)
                    if index == 0 and converter.transposed:
                        self.playback = dataclasses.replace(playback, pixel_aspect=1 / playback.pixel_aspect)
                    time, duration = clock.advance(frame)
                    if index >= start:
                        yield Frame(index, time, converter.convert(frame), duration)
                    index += 1
        except (DamageError, av.FFmpegError) as error:
            problem = error if isinstance(error, DamageError) else f"unreadable ({reason(error)})"
            place = f"at frame {index}" + (f", after {time:.2f} s" if index else "")
            raise InputError(f"{self.name}: the video is {problem} {place}") from None

    def close(self) -> None:
        self._container.close()

    def _decode(self) -> Generator[av.VideoFrame, None, None]:
        """Stops at the first damage, since the numbers of later frames could not be trusted."""
        last, started = None, False
        try:
            with closing(sound_packets(self._container, self._stream, self._path)) as packets:
                for packet in packets:
                    started = started or packet.is_keyframe
                    try:
                        frames = self._stream.decode(packet)
                    except av.InvalidDataError:
                        if started:
                            raise DamageError("damaged") from None
                        continue  # a recording may begin between key frames
                    for last in frames:
                        if last.is_corrupt:
                            break
                        yield last
                    if last is not None and last.is_corrupt:
                        raise DamageError("damaged")
        except (DamageError, av.FFmpegError):
            if last is None or not last.is_corrupt:
                yield from self._held_back(last)
            raise
        for frame in self._stream.decode(None):
            if frame.is_corrupt:
                raise DamageError("damaged or cut short")
            yield frame

    def _held_back(self, last: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        """The frames still in the decoder when damage is met, up to where reordering leaves a gap."""
        step = 1 / self.playback.rate / self.playback.time_base
        with suppress(av.FFmpegError):
            for frame in self._stream.decode(None):
                gap = (frame.pts or 0) - (last.pts or 0) if last else 0
                if frame.is_corrupt or (self._stream.has_b_frames and gap > 1.5 * step):
                    return
                yield frame
                last = frame

    def _decode_live(self) -> Generator[av.VideoFrame, None, None]:
        """Lost packets are part of life on a network, so decoding carries on after them."""
        for packet in self._container.demux(self._stream):
            if packet.size:
                with suppress(av.InvalidDataError):
                    yield from self._stream.decode(packet)
        with suppress(av.InvalidDataError):
            yield from self._stream.decode(None)


class Clock:
    """Gives rising times from 0, also where timestamps are missing or start again."""

    def __init__(self, playback: Playback, *, decode_order: bool = False) -> None:
        self._playback, self._decode_order = playback, decode_order
        self._stamp: int | None = None
        self._time: Fraction | None = None
        self._duration = Fraction(0)

    def advance(self, frame: av.VideoFrame) -> tuple[float, float]:
        """The next frame's time and duration in seconds."""
        tick = self._playback.time_base
        # AVI stores no presentation times, and those that FFmpeg makes up for it can be out of order.
        stamp = frame.dts if self._decode_order else frame.best_effort_timestamp
        if self._time is None:
            self._time = Fraction(0)
        elif stamp is not None and self._stamp is not None and stamp > self._stamp:
            self._time += (stamp - self._stamp) * tick
        else:
            self._time += self._duration
        self._stamp, self._duration = stamp, frame.duration * tick or 1 / self._playback.rate
        return float(self._time), float(self._duration)


def _video_stream(container: InputContainer, name: str) -> av.VideoStream:
    if container.format.name in _TEXT_FORMATS:
        raise InputError(f"{name}: not a video")
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise InputError(f"{name}: has no video stream")
    stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
    if stream.codec_context is None:
        raise InputError(f"{name}: there is no decoder for its video codec")
    check_size(stream.width, stream.height, name)
    return stream
