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
from av.video.frame import PictureType

from keepsight.arrays import Array, Floats, Image
from keepsight.errors import InputError
from keepsight.media.containers import open_file
from keepsight.media.damage import DamageError, checked_packets
from keepsight.media.decoding import Shortcut, VideoReader, video_stream
from keepsight.media.frames import Frame, Playback
from keepsight.media.salvage import has_frame_a_packet

Progress = Callable[[Iterable[Frame]], Iterable[Frame]]

UNKNOWN = np.iinfo(np.int64).min
MAX_REORDERING = 32  # frames; H.264 and HEVC hold back 16 at most
_PACKET = np.dtype([(name, np.int64) for name in ("pts", "dts", "duration", "position", "size", "key", "discarded")])
_CHECKED_FRAMES = 12
_FAR = 100  # frames; nearer ones are decoded sooner than a shortcut is found


@dataclass(frozen=True)
class FrameIndex:
    by_stamp: bool
    marks: Array  # for each frame, its timestamp if `by_stamp`, or else its picture's checksum; UNKNOWN if damaged
    times: Floats  # seconds
    durations: Floats
    packets: Array  # in the file's order
    entry_packets: Array  # the packets at which decoding can start, from packet 0 on
    entry_frames: Array  # the first frame that each of them leads to; an estimate unless `by_stamp`
    first: av.VideoFrame | None  # it may be the only one to state the orientation
    cut: str | None = None  # why there are no more frames


def checksum(image: Image) -> int:
    return zlib.crc32(image.data)


def index_video(path: Path, playback: Playback, progress: Progress = iter) -> FrameIndex:
    """`progress` wraps the frames, if all of them have to be decoded."""
    packets, intact = _scan(path)
    opening, first, plain = _decode_opening(path)
    entries = np.union1d(0, np.flatnonzero(packets["key"]))
    if intact and plain and (shown := _shown_packets(packets, opening)) is not None:
        tick, rate = playback.time_base / playback.slowdown, playback.rate * playback.slowdown
        times = (shown["pts"] - shown["pts"][0]) * tick.numerator / tick.denominator
        seconds = shown["duration"] * tick.numerator / tick.denominator
        durations = np.where(seconds > 0, seconds, float(1 / rate))
        marks = shown["pts"].copy()
        frames = np.searchsorted(marks, packets["pts"][entries]) * (entries > 0)
        return FrameIndex(True, marks, times, durations, packets, entries, frames, first)

    sums, timing, cut = array("q"), array("d"), None
    reader = VideoReader(open_file(path), str(path), path=path, rate=playback.rate * playback.slowdown)
    try:
        with closing(reader), closing(reader.read(0)) as decoded:
            for frame in progress(decoded):
                sums.append(UNKNOWN if frame.damaged else checksum(frame.image))
                timing.extend((frame.time, frame.duration))
    except InputError as error:
        cut = str(error)
    times, durations = np.reshape(timing, (-1, 2)).T
    frames = entries if cut else entries * len(sums) // len(packets)
    return FrameIndex(False, np.array(sums), times, durations, packets, entries, frames, first, cut)


def find_shortcut(path: Path, number: int) -> Shortcut:
    """The last key frame up to frame `number`, found without decoding what lies before it, or else the start."""
    if number < _FAR:
        return Shortcut()
    opening, first, plain = _decode_opening(path)
    packets, intact = _scan(path, number + 2 * MAX_REORDERING) if plain else (np.empty(0, _PACKET), False)
    if not intact or (shown := _shown_packets(packets, opening)) is None:
        return Shortcut()
    stamps = shown["pts"]
    entries = np.flatnonzero(
        packets["key"] & (packets["pts"] > stamps[0]) & (packets["pts"] <= stamps[: number + 1][-1])
    )
    if not len(entries):
        return Shortcut()
    entry, stamp = int(entries[-1]), int(packets["pts"][entries[-1]])
    with open_file(path) as container, suppress(av.FFmpegError):
        stream = video_stream(container, str(path))
        later = islice((packet for packet in container.demux(stream) if packet.size), entry, entry + MAX_REORDERING)
        frame = next((frame for packet in later for frame in stream.decode(packet)), None)
        # A stream that renews its picture bit by bit has key frames that give only nearly right pictures.
        if frame is not None and (frame.pts, frame.pict_type, frame.is_corrupt) == (stamp, PictureType.I, False):
            return Shortcut(entry, int(np.searchsorted(stamps, stamp)), stamp - int(stamps[0]), first)
    return Shortcut()


def _scan(path: Path, most: int | None = None) -> tuple[Array, bool]:
    """The packets, and whether none of them is lost or damaged."""
    table, intact = array("q"), True
    with open_file(path) as container:
        try:
            with closing(checked_packets(container, video_stream(container, str(path)), path)) as packets:
                for each in islice(packets, most):
                    intact = intact and each is not None and not each.is_corrupt
                    if each is not None:
                        fields = each.pts, each.dts, each.duration or 0, each.pos, each.size
                        table.extend([UNKNOWN if field is None else field for field in fields])
                        table.extend((each.is_keyframe, each.is_discard))
        except (DamageError, av.FFmpegError):
            intact = False
    return np.frombuffer(table, _PACKET), intact


def _decode_opening(path: Path) -> tuple[list[int | None], av.VideoFrame | None, bool]:
    """The first frames' timestamps, the first frame, and whether the file is of a kind with one frame a packet."""
    stamps: list[int | None] = []
    first = None
    with open_file(path) as container:
        stream = video_stream(container, str(path))
        plain = has_frame_a_packet(stream)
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
