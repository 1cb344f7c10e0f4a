"""An exact index of a video file: how to know frame n on sight, and where decoding can start in order to reach it.

Frame n is the n-th decoded frame. Where packets are known to give one frame each, their timestamps tell the frames
apart and the index needs no decoding. Any other file is decoded once, and a checksum of each picture does that job.
"""

import zlib
from array import array
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
import numpy as np

from keepsight.arrays import Array, Floats, Image
from keepsight.errors import InputError
from keepsight.media.containers import open_file
from keepsight.media.damage import DamageError, intact_packets
from keepsight.media.decoding import video_stream
from keepsight.media.frames import Frame, Playback
from keepsight.media.sources import open_source

Progress = Callable[[Iterable[Frame]], Iterable[Frame]]

UNKNOWN = np.iinfo(np.int64).min
MAX_REORDERING = 32  # frames; H.264 and HEVC hold back 16 at most
_PACKET = np.dtype([(name, np.int64) for name in ("pts", "dts", "duration", "position", "size", "key", "discarded")])
_TIMED_CONTAINERS = ("mov", "matroska", "mpegts", "flv")
# VP8 and MPEG-4 part 2 have packets that show nothing.
_FRAME_A_PACKET = ("h264", "hevc", "vp9", "av1", "mjpeg", "prores", "dnxhd", "ffv1", "png")
_CHECKED_FRAMES = 12


@dataclass(frozen=True)
class FrameIndex:
    by_stamp: bool
    marks: Array  # for each frame, its timestamp if `by_stamp`, or else its picture's checksum
    times: Floats  # seconds
    durations: Floats
    packets: Array  # those before any damage, in the file's order
    entry_packets: Array  # the packets at which decoding can start, from packet 0 on
    entry_frames: Array  # the first frame that each of them leads to; an estimate unless `by_stamp`
    first: av.VideoFrame | None  # it may be the only one to state the orientation
    damage: str | None = None  # why there are no more frames


def checksum(image: Image) -> int:
    return zlib.crc32(image.data)


def index_video(path: Path, playback: Playback, progress: Progress = iter) -> FrameIndex:
    """`progress` wraps the frames, if all of them have to be decoded."""
    packets, intact = _scan(path)
    opening, first, plain = _decode_opening(path)
    entries = np.union1d(0, np.flatnonzero(packets["key"]))
    if intact and plain and (shown := _shown_packets(packets, opening)) is not None:
        tick = playback.time_base
        times = (shown["pts"] - shown["pts"][0]) * tick.numerator / tick.denominator
        seconds = shown["duration"] * tick.numerator / tick.denominator
        durations = np.where(seconds > 0, seconds, float(1 / playback.rate))
        marks = shown["pts"].copy()
        frames = np.searchsorted(marks, packets["pts"][entries]) * (entries > 0)
        return FrameIndex(True, marks, times, durations, packets, entries, frames, first)

    table, damage = array("d"), None
    try:
        with open_source(path) as source:
            for frame in progress(source):
                table.extend((checksum(frame.image), frame.time, frame.duration))
    except InputError as error:
        damage = str(error)
    sums, times, durations = np.reshape(table, (-1, 3)).T
    frames = entries if damage else entries * len(sums) // len(packets)
    return FrameIndex(False, sums.astype(np.int64), times, durations, packets, entries, frames, first, damage)


def _scan(path: Path) -> tuple[Array, bool]:
    """The packets, and whether they reach the end without damage."""
    table, intact = array("q"), False
    with open_file(path) as container, suppress(DamageError, av.FFmpegError):
        with closing(intact_packets(container, video_stream(container, str(path)), path)) as packets:
            for each in packets:
                fields = each.pts, each.dts, each.duration or 0, each.pos, each.size, each.is_keyframe, each.is_discard
                table.extend([UNKNOWN if field is None else field for field in fields])
        intact = True
    return np.frombuffer(table, _PACKET), intact


def _decode_opening(path: Path) -> tuple[list[int | None], av.VideoFrame | None, bool]:
    """The first frames' timestamps, the first frame, and whether the file is of a kind with one frame a packet."""
    stamps: list[int | None] = []
    first = None
    with open_file(path) as container:
        stream = video_stream(container, str(path))
        codec = stream.codec_context.codec.canonical_name
        plain = container.format.name.startswith(_TIMED_CONTAINERS) and codec in _FRAME_A_PACKET
        try:
            for frame in islice(container.decode(stream), _CHECKED_FRAMES):
                first = first or frame
                stamps.append(frame.pts)
                plain = plain and not frame.interlaced_frame and not frame.is_corrupt
        except av.FFmpegError:
            plain = False
    return stamps, first, plain


def _shown_packets(packets: Array, opening: list[int | None]) -> Array | None:
    """The packets that give a frame, in the order of their frames, or None if the timestamps cannot be trusted."""
    if not opening or opening[0] is None or (packets["pts"] == UNKNOWN).any():
        return None
    # An edit list discards packets, and a cut stream opens with some that cannot be decoded.
    kept = packets[packets["discarded"] == 0]
    order = np.argsort(kept["pts"])
    if (np.abs(order - np.arange(len(kept))) > MAX_REORDERING).any() or (np.diff(kept["pts"][order]) == 0).any():
        return None
    early = np.flatnonzero(kept["pts"] < opening[0])
    if len(early) and early[-1] > np.argmax(kept["pts"] == opening[0]) + MAX_REORDERING:
        return None
    shown = kept[order[len(early) :]]
    return shown if shown["pts"][:_CHECKED_FRAMES].tolist() == opening else None
