"""A video file, stream or camera as a source of frames."""

import dataclasses
import errno
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from time import perf_counter

import av
from av.container import InputContainer
from av.stream import Disposition

from keepsight.errors import InputError
from keepsight.media.containers import UNCHECKED_PIXELS, reason
from keepsight.media.damage import DamageError, intact_packets
from keepsight.media.frames import DEFAULT_RATE, Frame, Playback, check_size
from keepsight.media.pictures import PictureConverter

_TEXT_FORMATS = ("adf", "bin", "idf", "tty", "xbin")  # FFmpeg would show any text file as a scrolling terminal


class VideoReader:
    """Takes over `container` and closes it. `path` is its file, if it is an ordinary one."""

    def __init__(self, container: InputContainer, name: str, *, live: bool = False, path: Path | None = None) -> None:
        self._container, self._path, self.name, self.live = container, path, name, live
        try:
            self._stream = stream = video_stream(container, name)
        except InputError:
            container.close()
            raise
        stream.codec_context.thread_type = (
            "SLICE"  # with a thread for each frame, PyAV loses the errors of the last ones
        )
        rate = Fraction(stream.guessed_rate or stream.average_rate or DEFAULT_RATE)
        # Network cameras often send bare JPEGs, for which FFmpeg would make up 25 frames a second.
        self._timed_on_arrival = live and bool(container.format.flags & av.format.Flags.no_timestamps.value)  # type: ignore[operator]
        tick = Playback.time_base if self._timed_on_arrival else Fraction(stream.time_base or 1 / rate)
        self.playback = Playback(rate, tick, Fraction(stream.sample_aspect_ratio or 1))
        self.length = None if live else stream.frames or round((container.duration or 0) / av.time_base * rate) or None

    def read(self, start: int) -> Generator[Frame, None, None]:
        converter, playback = PictureConverter(), self.playback
        clock = _Clock(playback)
        index, time = 0, 0.0
        try:
            with closing(self._decode_live() if self.live else self._decode()) as decoded:
                for frame in decoded:
                    check_size(frame.width, frame.height, f"{self.name}: frame {index}")
                    converter.note_orientation(frame)
                    if index == 0 and converter.orientation.transposed:
                        self.playback = dataclasses.replace(playback, pixel_aspect=1 / playback.pixel_aspect)
                    time, duration = clock.advance(self._stamp(frame), 0 if self._timed_on_arrival else frame.duration)
                    if index >= start:
                        yield Frame(index, time, converter.convert(frame), duration)
                    index += 1
        except (DamageError, av.FFmpegError) as error:
            problem = error if isinstance(error, DamageError) else f"unreadable ({reason(error)})"
            place = f"at frame {index}" + (f", after {time:.2f} s" if index else "")
            raise InputError(f"{self.name}: the video is {problem} {place}") from None

    def close(self) -> None:
        self._container.close()

    def _stamp(self, frame: av.VideoFrame) -> int | None:
        """The frame's place in time, in ticks of the playback's time base."""
        if self._timed_on_arrival:
            return round(perf_counter() / self.playback.time_base)
        # AVI stores no presentation times, and those that FFmpeg makes up for it can be out of order.
        return frame.dts if self._container.format.name == "avi" else frame.best_effort_timestamp

    def _decode(self) -> Generator[av.VideoFrame, None, None]:
        """Stops at the first damage, since the numbers of later frames could not be trusted."""
        last = None
        try:
            with closing(self._decode_intact_packets()) as frames:
                for last in frames:
                    if last.is_corrupt:
                        break
                    yield last
                else:
                    return
        except (DamageError, av.FFmpegError):
            yield from self._held_back(last)
            raise
        raise DamageError("damaged or cut short")

    def _decode_intact_packets(self) -> Generator[av.VideoFrame, None, None]:
        started = False
        with closing(intact_packets(self._container, self._stream, self._path)) as packets:
            for packet in packets:
                started = started or packet.is_keyframe
                try:
                    yield from self._stream.decode(packet)
                except av.InvalidDataError:
                    if started:  # a recording may begin between key frames
                        raise DamageError("damaged or cut short") from None
        yield from self._stream.decode(None)

    def _held_back(self, last: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        """The frames still in the decoder when damage is met, up to where reordering leaves a gap."""
        step = 1 / self.playback.rate / self.playback.time_base
        with suppress(av.FFmpegError):
            for frame in self._stream.decode(None):
                gap = (frame.pts or 0) - (last.pts or 0) if last else 0
                if frame.is_corrupt or (self._stream.codec_context.has_b_frames and gap > 1.5 * step):
                    return
                yield frame
                last = frame

    def _decode_live(self) -> Generator[av.VideoFrame, None, None]:
        """Lost packets are part of life on a network, so decoding carries on after them."""
        try:
            for packet in self._container.demux(self._stream):
                if packet.size:
                    with suppress(av.InvalidDataError):
                        yield from self._stream.decode(packet)
        except OSError as error:
            # A reply without a length ends when the server hangs up, which FFmpeg reports as an error.
            if error.errno != errno.EIO or not self._container.name.startswith("http"):
                raise
        with suppress(av.InvalidDataError):
            yield from self._stream.decode(None)


class _Clock:
    """Gives rising times from 0, also where timestamps are missing or start again."""

    def __init__(self, playback: Playback) -> None:
        self._playback = playback
        self._stamp: int | None = None
        self._time = self._duration = Fraction(0)

    def advance(self, stamp: int | None, ticks: int) -> tuple[float, float]:
        """The time and duration in seconds of the next frame, which lasts `ticks`, or an unknown time if that is 0."""
        tick = self._playback.time_base
        if stamp is not None and self._stamp is not None and stamp > self._stamp:
            self._time += (stamp - self._stamp) * tick
        else:
            self._time += self._duration
        self._stamp, self._duration = stamp, ticks * tick or 1 / self._playback.rate
        return float(self._time), float(self._duration)


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The stream that a player would show, checked and ready to decode."""
    if container.format.name in _TEXT_FORMATS:
        raise InputError(f"{name}: not a video")
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise InputError(f"{name}: has no video stream")
    stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
    if stream.codec_context is None:
        raise InputError(f"{name}: there is no decoder for its video codec")
    width, height = stream.codec_context.width, stream.codec_context.height
    check_size(width, height, name)
    # The checked size, with room for a codec's padding. A later frame cannot make the decoder allocate more.
    allowed = max((width + 128) * (height + 128), UNCHECKED_PIXELS)
    stream.codec_context.options = {"max_pixels": str(allowed)}
    return stream
