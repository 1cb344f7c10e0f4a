"""Decoding through damage: every frame keeps its number, and no spoilt picture is passed off as a good one."""

import heapq
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import av
from av.video.frame import PictureType

from keepsight.media.damage import INDEXED_CONTAINERS, DamageError, Packet

_TIMED_CONTAINERS = ("mov", "matroska", "mpegts", "flv")
# VP8 and MPEG-4 part 2 have packets that show nothing.
_FRAME_A_PACKET = ("h264", "hevc", "vp9", "av1", "mjpeg", "prores", "dnxhd", "ffv1", "png")
_MOST_HELD = 8  # frames
_LONGEST_LOSS = 100_000  # frames; a longer gap is a damaged timestamp


class Decoded(NamedTuple):
    frame: av.VideoFrame | None  # None if it cannot be shown
    stamp: int | None  # in ticks of the stream's time base


def has_frame_a_packet(stream: av.VideoStream) -> bool:
    """Whether each packet gives one frame, which bears its timestamp. Interlaced video may still have two."""
    codec = stream.codec_context.codec.canonical_name
    return stream.container.format.name.startswith(_TIMED_CONTAINERS) and codec in _FRAME_A_PACKET


class Salvage:
    """Decodes one run of packets. A damaged frame spoils those that are built on it, up to the next key frame."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._codec, kind = stream.codec_context, stream.container.format.name
        self._step = float(1 / (stream.guessed_rate or stream.average_rate or 25) / (stream.time_base or 1))  # ticks
        self._frame_a_packet = has_frame_a_packet(stream)
        # AVI stores no presentation times, and those that FFmpeg makes up for it can be out of order.
        self._is_avi = kind == "avi"
        self._losses_hide = self._lost = not kind.startswith(INDEXED_CONTAINERS)
        self._awaited: list[int] = []  # a heap of the stamps of packets whose frames have not come yet
        self._last: float | None = None  # the stamp of the last frame given, or one just before the first
        self._given = self._fed = self._fed_before_key = 0
        self._started = self._spoilt = self._seen_reordered = False
        self._fed_pts: int | None = None
        self._key_pts: int | None = None  # of the key frame that decoding began with, until it has come
        self._last_pts: int | None = None

    def decode(self, packets: Iterable["Packet | None"]) -> Generator[Decoded, None, None]:
        """None among the packets marks a loss. An error of theirs is raised after the last good frame."""
        after_damage = False
        for frame in _anchored(self._frames(packets)):
            if frame is None or frame.is_corrupt:
                after_damage = True
                continue
            stamp = frame.dts if self._is_avi else frame.best_effort_timestamp
            passed = self._passed(stamp)
            goes_back = stamp is None or (self._given and self._last is not None and stamp <= self._last)
            if frame.interlaced_frame or frame.pts != stamp or goes_back:
                self._frame_a_packet = False
            if after_damage:
                yield from self._missing(passed, stamp)
            elif self._stamps_tell_all():
                yield from (self._give(None, each) for each in passed)  # some decoders drop a bad frame in silence
            after_damage = False
            yield self._give(frame, stamp)
        if after_damage or self._stamps_tell_all():
            yield from self._missing_at_the_end(after_damage)

    def _stamps_tell_all(self) -> bool:
        """Whether a packet without a frame means damage. Some muxers stamp reordered frames in the packets' order."""
        return self._frame_a_packet and self._given > 0 and (self._seen_reordered or not self._codec.has_b_frames)

    def _give(self, frame: av.VideoFrame | None, stamp: int | None) -> Decoded:
        self._given += 1
        self._last = stamp if stamp is not None or self._last is None else self._last + self._step
        return Decoded(frame, stamp)

    def _passed(self, stamp: int | None) -> list[int]:
        """The awaited stamps between the last frame and this one."""
        passed = []
        while self._awaited and stamp is not None and self._awaited[0] <= stamp:
            if (each := heapq.heappop(self._awaited)) != stamp and self._last is not None and each > self._last:
                passed.append(each)
        return passed

    def _missing(self, passed: list[int], stamp: int | None) -> Iterator[Decoded]:
        last, stamps = self._last, list[int | None](passed)
        if last is None or stamp is None or not 0 < stamp - last < _LONGEST_LOSS * self._step:
            stamps = [None] * (self._fed_before_key - self._given)
        elif self._lost:
            stamps = []
            for before, after in pairwise([last, *passed, stamp]):
                count = max(round((after - before) / self._step), 1)
                stamps += [round(before + (after - before) * (place + 1) / count) for place in range(count)]
            stamps.pop()
        self._lost = self._losses_hide
        return (self._give(None, each) for each in stamps)

    def _missing_at_the_end(self, after_damage: bool) -> Iterator[Decoded]:
        if (last := self._last) is None:
            return (self._give(None, None) for _ in range(after_damage * (self._fed - self._given)))
        return (self._give(None, each) for each in sorted(self._awaited) if each > last + self._step / 2)

    def _frames(self, packets: Iterable["Packet | None"]) -> Iterator[av.VideoFrame | None]:
        """The good frames. None or a corrupt frame stands wherever some may be missing."""
        try:
            for packet in packets:
                if packet is None or packet.is_corrupt:
                    self._lost = True
                    self._note(packet)
                    yield from self._break_off()
                    continue
                if packet.is_keyframe and self._spoilt:
                    yield from self._break_off()
                if packet.is_keyframe and (self._spoilt or not self._started):
                    self._started, self._spoilt, self._key_pts = True, False, packet.pts
                self._note(packet)
                try:
                    frames = self._codec.decode(packet)
                except av.FFmpegError:
                    # A recording may begin between key frames, and the frames just before one may lean on earlier ones.
                    if self._started and not self._is_leading(packet.pts):
                        yield from self._break_off(packet.pts)
                else:
                    yield from self._sifted(frames)
        except (DamageError, av.FFmpegError):
            yield from self._break_off()
            raise
        try:
            frames = self._codec.decode(None)
        except av.FFmpegError:
            yield None
        else:
            yield from self._sifted(frames)

    def _note(self, packet: "Packet | None") -> None:
        if packet is None or packet.is_discard or not (self._started or packet.is_keyframe):
            return
        if packet.is_keyframe:
            self._fed_before_key = self._fed
        self._fed += 1
        stamp = packet.dts if self._is_avi else packet.pts
        if stamp is not None:
            self._seen_reordered |= self._fed_pts is not None and stamp < self._fed_pts
            self._fed_pts = stamp
            # An AVI's frame bears the time of the packet that pushed it out of the decoder.
            stamp += round(self._is_avi * self._codec.reorder_depth * self._step)
            heapq.heappush(self._awaited, stamp)
            if self._fed == 1 and not self._given:
                self._last = stamp - self._step

    def _is_leading(self, pts: int | None) -> bool:
        return pts is not None and self._key_pts is not None and pts < self._key_pts

    def _sifted(self, frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        for frame in frames:
            if not self._is_leading(frame.pts):
                self._key_pts = None
            elif frame.is_corrupt:
                continue
            if frame.is_corrupt or frame.key_frame or not self._spoilt:
                self._spoilt, self._last_pts = frame.is_corrupt, frame.pts
                yield frame

    def _break_off(self, failed: int | None = None) -> Iterator[av.VideoFrame | None]:
        """Empty the decoder, up to where reordering leaves a gap or the packet with the timestamp `failed`."""
        if not self._started:
            return
        with suppress(av.FFmpegError):
            # Nothing says where an AVI's reordered frames belong, once the packets after them are missing.
            for frame in [] if self._is_avi and self._codec.has_b_frames else self._codec.decode(None):
                gap = 0 if frame.pts is None or self._last_pts is None else frame.pts - self._last_pts
                if (gap > 1.5 * self._step and not self._spoilt) or (failed is not None and frame.pts == failed):
                    break
                yield from self._sifted([frame])
        self._codec.flush_buffers()
        self._spoilt = True
        yield None


def _anchored(frames: Iterable[av.VideoFrame | None]) -> Iterator[av.VideoFrame | None]:
    """A B-frame is built on a frame that is shown after it, so it waits until that one has proved good."""
    held: list[av.VideoFrame | None] = []
    for frame in frames:
        if frame is not None and frame.is_corrupt:
            held.clear()
        held.append(frame)
        if frame is None or frame.is_corrupt or frame.pict_type != PictureType.B:
            yield from held
            held.clear()
        elif len(held) > _MOST_HELD:
            yield held.pop(0)
    yield from held
