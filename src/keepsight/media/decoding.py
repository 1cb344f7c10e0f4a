"""A video as a source of frames."""

import dataclasses
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from keepsight.errors import InputError
from keepsight.media.containers import UNCHECKED_PIXELS, open_file, reason
from keepsight.media.damage import DamageError, checked_packets
from keepsight.media.frames import DEFAULT_RATE, NO_PICTURE, Frame, Playback, check_size
from keepsight.media.levels import SAMPLED_FRAMES
from keepsight.media.moments import SLACK
from keepsight.media.pictures import PictureConverter
from keepsight.media.salvage import Decoded, Salvage

_TEXT_FORMATS = ("adf", "bin", "idf", "tty", "xbin")  # FFmpeg would show any text file as a scrolling terminal


class Shortcut(NamedTuple):
    """A key frame at which decoding can begin, and give just what it would have given from the start."""

    packet: int = 0
    frame: int = 0
    ticks: int = 0  # since frame 0
    first: av.VideoFrame | None = None  # frame 0, which may be the only one to state the orientation


class VideoReader:
    """Takes over `container` and closes it."""

    live = False

    def __init__(
        self,
        container: InputContainer,
        name: str,
        *,
        path: Path | None = None,
        rate: Fraction | None = None,
        shortcut_to: Callable[[int], Shortcut] = lambda _: Shortcut(),
    ) -> None:
        """`path` is its file, if that is an ordinary one. `rate` is the one it was filmed at, if not its own."""
        self._container, self._path, self.name, self._shortcut_to = container, path, name, shortcut_to
        try:
            self._stream = stream = video_stream(container, name)
        except InputError:
            container.close()
            raise
        stream.codec_context.thread_type = "SLICE"  # with a thread for each frame, PyAV loses the last ones' errors
        own = Fraction(stream.guessed_rate or stream.average_rate or DEFAULT_RATE)
        aspect = Fraction(stream.sample_aspect_ratio or 1)
        self.playback = Playback(own, Fraction(stream.time_base or 1 / own), aspect, (rate or own) / own)
        self.length = stream.frames or round((container.duration or 0) / av.time_base * own) or None
        self._reached = 0, 0.0  # the number of the next frame, and the time of the last

    def read(self, start: int) -> Generator[Frame, None, None]:
        try:
            yield from self._frames(start, self._shortcut_to(start))
        except (DamageError, av.FFmpegError) as error:
            problem = error if isinstance(error, DamageError) else f"unreadable ({reason(error)})"
            index, time = self._reached
            place = f"at frame {index}" + (f", after {time:.2f} s" if index else "")
            raise InputError(f"{self.name}: the video is {problem} {place}") from None

    def number_at(self, seconds: float) -> int:
        # The nominal rate only tells where to look. Where the true one is lower, that may be too late.
        guess = int(seconds * self.playback.rate * self.playback.slowdown)
        while (shortcut := self._shortcut_to(guess)).ticks * self._second > seconds:
            guess = min(int(shortcut.frame * seconds / (shortcut.ticks * self._second)), shortcut.frame - 1)
        number, end = shortcut.frame, 0.0
        with suppress(DamageError, av.FFmpegError), closing(self._timed(shortcut)) as frames:
            for _, index, time, duration in frames:
                if time > seconds + SLACK:
                    return number
                number, end = index, time + duration
        return number + (0 < end <= seconds + SLACK)

    def close(self) -> None:
        self._container.close()

    @property
    def _second(self) -> Fraction:
        """The seconds that a tick stands for."""
        return self.playback.time_base / self.playback.slowdown

    def _frames(self, start: int, shortcut: Shortcut = Shortcut()) -> Generator[Frame, None, None]:  # noqa: B008
        converter, aspect = picture_converter(self._path), self.playback.pixel_aspect
        if shortcut.first is not None:
            converter.note_orientation(shortcut.first)
        is_first = True
        with closing(self._timed(shortcut)) as frames:
            for frame, index, time, duration in frames:
                if frame is not None:
                    check_size(frame.width, frame.height, f"{self.name}: frame {index}")
                    converter.note_orientation(frame)
                    if is_first and converter.orientation.transposed:
                        self.playback = dataclasses.replace(self.playback, pixel_aspect=1 / aspect)
                    is_first = False
                self._reached = index + 1, time
                if index >= start:
                    image = NO_PICTURE if frame is None else converter.convert(frame)
                    yield Frame(index, time, image, duration, damaged=frame is None)

    def _timed(self, shortcut: Shortcut) -> Generator[tuple[av.VideoFrame | None, int, float, float], None, None]:
        """Each frame with its number, time and duration."""
        clock = _Clock(self._second, 1 / (self.playback.rate * self.playback.slowdown), shortcut.ticks)
        with closing(self._decode(shortcut.packet)) as decoded:
            for index, (frame, stamp) in enumerate(decoded, shortcut.frame):
                yield frame, index, *clock.advance(stamp, 0 if frame is None else frame.duration)

    def _decode(self, first_packet: int = 0) -> Generator[Decoded, None, None]:
        with closing(checked_packets(self._container, self._stream, self._path)) as packets:
            yield from Salvage(self._stream).decode(islice(packets, first_packet, None))


class _Clock:
    """Gives rising times from 0, also where timestamps are missing or start again."""

    def __init__(self, tick: Fraction, usual_duration: Fraction, start_ticks: int) -> None:
        self._tick, self._usual_duration = tick, usual_duration
        self._stamp: int | None = None
        self._time, self._duration = start_ticks * tick, Fraction(0)

    def advance(self, stamp: int | None, ticks: int) -> tuple[float, float]:
        """The time and duration in seconds of the next frame, which lasts `ticks`, or an unknown time if that is 0."""
        tick = self._tick
        if stamp is not None and self._stamp is not None and stamp > self._stamp:
            self._time += (stamp - self._stamp) * tick
        else:
            self._time += self._duration
        self._stamp, self._duration = stamp, ticks * tick or self._usual_duration
        return float(self._time), float(self._duration)


def picture_converter(path: Path | None) -> PictureConverter:
    return PictureConverter(partial(_spread, path) if path else list)


def _spread(path: Path) -> list[av.VideoFrame]:
    """A few frames from the start to the end of a file."""
    frames: list[av.VideoFrame] = []
    with open_file(path) as container:
        stream = video_stream(container, str(path))
        for place in range(SAMPLED_FRAMES):
            with suppress(av.FFmpegError):
                if place:
                    offset = (container.duration or 0) * place // (SAMPLED_FRAMES - 1)
                    container.seek((container.start_time or 0) + offset)
                frames += [frame for frame in islice(container.decode(stream), 1) if not frame.is_corrupt]
    return frames


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The stream that a player would show, checked and ready to decode."""
    if container.format.name in _TEXT_FORMATS:
        raise InputError(f"{name}: not a video")
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise InputError(f"{name}: has no video stream")
    # An animated AVIF has its first picture as a stream of its own.
    stream = max(streams, key=lambda stream: (stream.frames != 1, bool(stream.disposition & Disposition.default)))
    if stream.codec_context is None:
        raise InputError(f"{name}: there is no decoder for its video codec")
    width, height = stream.codec_context.width, stream.codec_context.height
    check_size(width, height, name)
    # The checked size, with room for a codec's padding. A later frame cannot make the decoder allocate more.
    allowed = max((width + 128) * (height + 128), UNCHECKED_PIXELS)
    stream.codec_context.options = {"max_pixels": str(allowed)}
    return stream
