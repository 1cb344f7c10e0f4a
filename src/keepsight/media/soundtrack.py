"""Carrying a file's sound and subtitles into a new video, in step with the frames that it takes from that file."""

import io
import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias

import av
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer, OutputContainer
from av.filter import Graph
from av.stream import Discard, Stream
from av.subtitles.stream import SubtitleStream

from keepsight.media.containers import open_file
from keepsight.media.decoding import video_stream

Packet: TypeAlias = "av.Packet[Any]"

_READ_AHEAD = 2.0  # seconds; a file's streams are interleaved only roughly
_LEAD_IN = 0.1  # seconds; a decoder needs a packet or two before the first that is heard
_FRAME_0_PACKETS = 1000  # a recording may begin between key frames
_BITS_A_CHANNEL = 96_000
_TEXT_SUBTITLES = ("ass", "ssa", "mov_text", "srt", "subrip", "text", "webvtt")
# For each container, the sound and subtitle codecs that stand in for those that it cannot hold.
_STAND_INS = {
    "mp4": ("aac", "mov_text"),
    "mov": ("aac", "mov_text"),
    "matroska": ("aac", "subrip"),
    "webm": ("libopus", "webvtt"),
}


class Soundtrack:
    """Adds to `output` the sound and subtitles of `source`, from `start` seconds after its frame 0.

    Nothing else is taken. Cover art, thumbnails and other views could show what a render blurs, and data streams and
    the file's tags can tell where it was filmed.
    """

    def __init__(self, source: Path, output: OutputContainer, start: float) -> None:
        self._input, self._output = open_file(source), output
        wanted = [*self._input.streams.audio, *self._input.streams.subtitles]
        self._origin = start + _time_of_frame_0(source) if wanted else 0.0
        self._lanes = {stream.index: lane for stream in wanted if (lane := _open_lane(stream, output))}
        for stream in self._input.streams:
            if stream.index not in self._lanes:
                stream.discard = Discard.all
        self._packets = _packets(self._input, [stream for stream in wanted if stream.index in self._lanes])
        self._has_sound, self._read_to = any(lane.is_sound for lane in self._lanes.values()), -math.inf

    def write_until(self, time: float, *, last: bool = False) -> None:
        """Write all that belongs before `time`, in seconds of the new video. With `last`, the video ends there."""
        while self._read_to < time + _READ_AHEAD and (packet := next(self._packets, None)) is not None:
            lane = self._lanes[packet.stream_index]
            start = lane.take(packet, self._origin)
            if lane.is_sound or not self._has_sound:  # a subtitle may be stored long before its time
                self._read_to = start
        for lane in self._lanes.values():
            self._output.mux(list(lane.due(time, last=last)))

    def close(self) -> None:
        self._input.close()


class _Lane:
    """One stream, copied. Its packets wait here, on the new video's clock, until the picture has caught up."""

    def __init__(self, source: Stream, target: Stream, *, hides_lead_in: bool = False) -> None:
        self._target, self._tick = target, Fraction(source.time_base or 1)
        self.is_sound = source.type == "audio"
        self._hides_lead_in = hides_lead_in and self.is_sound  # by an edit list, or by decoding it
        self._one_at_a_time = self.is_sound or target.codec_context.name == "mov_text"
        self._waiting: deque[Packet] = deque()
        self._shift = 0
        self._last: tuple[int, int] | None = None  # the start and end of the packet before, in ticks
        target.metadata.update({key: source.metadata[key] for key in ("language", "title") if key in source.metadata})
        target.disposition = source.disposition

    def take(self, packet: Packet, origin: float) -> float:
        """Returns the packet's time in the new video. `origin` is where that begins on the file's clock."""
        start, length = packet.pts, packet.duration or 0
        if start is None:
            start = self._last[1] if self._last else 0
        else:
            start += self._shift - round(origin / self._tick)
        if self.is_sound and self._last and start <= self._last[0]:
            # The clock starts again where recordings were joined. The frames' times run on, so these must too.
            restart = max(self._last[1], self._last[0] + 1)
            self._shift += restart - start if (self._last[0] - start) * self._tick > 0.5 else 0
            start = restart
        self._last = start, start + length
        if not self.is_sound and start < 0 < start + length:
            start, packet.duration = 0, start + length
        if start >= 0 or (self._hides_lead_in and (start + length) * self._tick > -_LEAD_IN):
            packet.pts = packet.dts = start
            self._waiting.append(packet)
        return float(start * self._tick)

    def due(self, time: float, *, last: bool) -> Iterator[Packet]:
        limit = round(time / self._tick)
        while self._waiting and (start := (packet := self._waiting[0]).pts or 0) < limit:
            if self._one_at_a_time and len(self._waiting) > 1 and (gap := (self._waiting[1].pts or 0) - start) > 0:
                packet.duration = min(packet.duration or 0, gap)
            if start + (packet.duration or 0) > limit:
                if not last:
                    return  # it is not yet known whether the video ends during it
                packet.duration = limit - start
            yield from self._addressed(self._converted(self._waiting.popleft()), time)
        if last:
            yield from self._addressed(self._rest(), time)

    def _addressed(self, packets: Iterable[Packet], time: float) -> Iterator[Packet]:
        """A long packet that was encoded anew may reach past the end of the video."""
        for packet in packets:
            if (packet.pts or 0) * Fraction(packet.time_base or 0) <= time + _LEAD_IN / 2:
                packet.stream = self._target
                yield packet

    def _converted(self, packet: Packet) -> Iterable[Packet]:
        return [packet]

    def _rest(self) -> Iterable[Packet]:
        return []


class _BroadcastAac(_Lane):
    """Each of its packets has a header, which FFmpeg does not take off by itself for an MP4 in fragments."""

    def __init__(self, source: Stream, target: Stream) -> None:
        super().__init__(source, target, hides_lead_in=True)
        self._filter = BitStreamFilterContext("aac_adtstoasc", source)

    def _converted(self, packet: Packet) -> Iterator[Packet]:
        with suppress(av.FFmpegError):  # a damaged packet
            for bare in self._filter.filter(packet):
                bare.time_base = self._tick
                yield bare


class _RecodedSound(_Lane):
    def __init__(self, source: av.AudioStream, output: OutputContainer, codec: str) -> None:
        decoder = source.codec_context
        rate = decoder.sample_rate if codec == "aac" and decoder.sample_rate == 44100 else 48000
        layout = {1: "mono", 6: "5.1"}.get(decoder.layout.nb_channels, "stereo")
        target = output.add_stream(codec, rate)
        assert isinstance(target, av.AudioStream)
        self._decoder, self._encoder = decoder, target.codec_context
        self._encoder.layout, self._encoder.time_base = layout, Fraction(1, rate)
        self._encoder.bit_rate = _BITS_A_CHANNEL * self._encoder.layout.nb_channels
        self._graph: Graph | None = None
        self._graph_input = ""
        self._samples = 0  # how many the encoder has been given
        super().__init__(source, target, hides_lead_in=True)

    def _converted(self, packet: Packet) -> Iterator[Packet]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:  # the gap is filled with silence
            return
        for frame in frames:
            kind = f"sample_rate={frame.sample_rate}:sample_fmt={frame.format.name}:channel_layout={frame.layout.name}"
            if self._graph is None or kind != self._graph_input:  # broadcasts change between stereo and surround
                self._graph, self._graph_input = self._resampler(kind), kind
            self._graph.push(frame)
            yield from self._encoded(self._graph)

    def _rest(self) -> Iterator[Packet]:
        if self._graph is not None:
            self._graph.push(None)
            yield from self._encoded(self._graph)
            yield from self._encoder.encode(None)

    def _resampler(self, kind: str) -> Graph:
        """It cuts or pads with silence, so that each sample is at its time."""
        encoder, graph = self._encoder, Graph()
        wanted = f"osr={encoder.sample_rate}:osf={encoder.format.name}:ochl={encoder.layout.name}"
        graph.link_nodes(
            graph.add("abuffer", f"{kind}:time_base={self._tick}"),
            graph.add("aresample", f"{wanted}:async=1:min_hard_comp=0.01:first_pts={self._samples}"),
            graph.add("abuffersink"),
        ).configure()
        return graph

    def _encoded(self, graph: Graph) -> Iterator[Packet]:
        with suppress(BlockingIOError, EOFError):
            while isinstance(frame := graph.pull(), av.AudioFrame):
                frame.pts, frame.time_base = self._samples, Fraction(1, frame.sample_rate)
                self._samples += frame.samples
                yield from self._encoder.encode(frame)


class _RecodedSubtitles(_Lane):
    def __init__(self, source: SubtitleStream, output: OutputContainer, codec: str) -> None:
        target = output.add_stream(codec)
        assert isinstance(target, SubtitleStream)
        self._decoder, self._encoder = source.codec_context, target.codec_context
        self._decoder.open(strict=False)
        self._encoder.subtitle_header, self._encoder.time_base = self._decoder.subtitle_header, Fraction(1, 1000)
        super().__init__(source, target)

    def _converted(self, packet: Packet) -> Iterator[Packet]:
        with suppress(av.FFmpegError):  # a damaged subtitle
            if cue := self._decoder.decode2(packet):
                new = self._encoder.encode_subtitle(cue)
                new.pts, new.dts, new.duration, new.time_base = packet.pts, packet.pts, packet.duration, self._tick
                yield new


def _open_lane(source: Stream, output: OutputContainer) -> _Lane | None:
    """None for a stream without a decoder, and for subtitles that are pictures where the container takes none."""
    kind = output.format.name
    if source.codec_context is None or (isinstance(source, av.AudioStream) and not source.codec_context.sample_rate):
        return None
    if _can_hold(kind, source):
        target, has_edit_list = output.add_stream_from_template(source), kind in ("mp4", "mov")
        if has_edit_list and source.codec_context.name == "aac" and not source.codec_context.extradata:
            return _BroadcastAac(source, target)
        return _Lane(source, target, hides_lead_in=has_edit_list)
    if isinstance(source, av.AudioStream):
        return _RecodedSound(source, output, _STAND_INS[kind][0])
    if isinstance(source, SubtitleStream) and source.codec_context.name in _TEXT_SUBTITLES:
        return _RecodedSubtitles(source, output, _STAND_INS[kind][1])
    return None


def _can_hold(kind: str, source: Stream) -> bool:
    """By trial, because a muxer refuses some of the codecs that it lists only once it writes its header."""
    if kind == "mp4" and source.codec_context.name.startswith("pcm_"):  # it is allowed, but few players know
        return False
    try:
        with av.open(io.BytesIO(), "w", format=kind) as trial:
            trial.add_stream_from_template(source)
            trial.start_encoding()
    except (ValueError, av.FFmpegError):
        return False
    return True


def _packets(container: InputContainer, streams: list[Stream]) -> Iterator[Packet]:
    """Where the file is cut short or unreadable the sound ends, and the reader of its frames reports that."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in (container.demux(streams) if streams else ()) if packet.size)


def _time_of_frame_0(source: Path) -> float:
    """On the file's clock. The stream's own start time can be that of a frame which cannot be decoded."""
    with open_file(source) as container:
        stream = video_stream(container, str(source))
        stamp = stream.start_time
        if container.format.name != "avi":  # its frames have no times of their own
            for _, packet in zip(range(_FRAME_0_PACKETS), container.demux(stream), strict=False):
                with suppress(av.InvalidDataError):
                    if frames := stream.decode(packet):
                        stamp = frames[0].pts
                        break
        return float((stamp or 0) * Fraction(stream.time_base or 0))
