"""Decoding any one frame of an indexed video."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType

from keepsight.arrays import Image
from keepsight.errors import InputError
from keepsight.media.containers import open_file
from keepsight.media.decoding import video_stream
from keepsight.media.indexing import MAX_REORDERING, UNKNOWN, FrameIndex, checksum
from keepsight.media.pictures import PictureConverter


class Seeker:
    """Never trusts a seek: a picture is handed out only if it bears the mark that the index has for that frame."""

    def __init__(self, path: Path, index: FrameIndex) -> None:
        self._path, self._index = path, index
        self._converter = PictureConverter()
        self._decoded: Generator[av.VideoFrame, None, None] | None = None
        self._reached = self._wanted = -1  # the last frame decoded, as far as is known, and the last asked for
        self._open()

    def pixels(self, number: int) -> Image:
        """Quickest for frames in rising order."""
        entry = int(np.searchsorted(self._index.entry_frames, number, "right")) - 1
        entry = entry if self._index.entry_frames[entry] else 0
        is_ahead = self._wanted < number and self._index.entry_frames[entry] <= self._wanted + 1
        self._wanted, stride = number, 1
        try:
            image = self._decode_up_to(number) if is_ahead else None
            # Not every key frame leads to all frames after it, so a miss means starting earlier.
            while image is None and entry >= 0:
                self._start_at(entry)
                image = self._decode_up_to(number)
                entry, stride = max(entry - stride, 0) if entry else -1, 2 * stride
        except av.FFmpegError:
            image = None
        if image is None:
            self._stop()
            raise InputError(f"{self._path}: the video is damaged at or before frame {number}")
        return image

    def close(self) -> None:
        self._stop()
        self._container.close()

    def _open(self) -> None:
        self._container = open_file(self._path)
        self._stream = video_stream(self._container, str(self._path))
        self._stream.codec_context.thread_type = "AUTO"

    def _stop(self) -> None:
        if self._decoded is not None:
            self._decoded.close()
        self._decoded = None

    def _decode_up_to(self, number: int) -> Image | None:
        marks = self._index.marks
        for frame in self._decoded or ():
            if self._index.by_stamp:
                self._reached = int(np.searchsorted(marks, frame.pts or 0))
                if frame.pts == marks[number]:
                    return self._picture(frame)
                if self._reached > number:
                    break
            else:
                self._reached += 1
                if checksum(image := self._picture(frame)) == marks[number]:
                    return image
                if self._reached > number + MAX_REORDERING:
                    break
        return None

    def _picture(self, frame: av.VideoFrame) -> Image:
        self._converter.note_orientation(frame)
        return self._converter.convert(frame)

    def _start_at(self, entry: int) -> None:
        self._stop()
        if self._index.first is not None:
            self._converter.note_orientation(self._index.first)
        self._reached = int(self._index.entry_frames[entry]) - 1
        self._decoded = self._decode(int(self._index.entry_packets[entry]))

    def _decode(self, start: int) -> Generator[av.VideoFrame, None, None]:
        # Frames that lean on packets before the start may fail. Later failures are damage, which a checksum would
        # show by itself.
        strict, last = False, UNKNOWN
        can_skip = self._index.by_stamp and self._stream.codec_context.codec.canonical_name == "h264"
        for packet in chain(islice(self._packets_from(start), len(self._index.packets) - start), [None]):
            if can_skip and packet is not None:
                is_early = (packet.pts or 0) < self._index.marks[self._wanted]
                self._stream.codec_context.skip_frame = "NONREF" if is_early else "DEFAULT"
            try:
                frames = self._stream.decode(packet)
            except av.InvalidDataError:
                if strict:
                    raise
                continue
            for frame in frames:
                if strict and (frame.is_corrupt or (frame.pts or 0) <= last):
                    raise av.InvalidDataError(0, "a frame is damaged or out of order")
                if start and self._index.by_stamp and not strict:
                    stamp = self._index.packets["pts"][start]
                    if (frame.pts or 0) < stamp:
                        continue
                    # A stream that renews its picture bit by bit has key frames that give only nearly right pictures.
                    if frame.pts != stamp or frame.pict_type != PictureType.I:
                        return
                if not frame.is_corrupt:
                    strict, last = self._index.by_stamp, frame.pts or 0
                    yield frame

    def _packets_from(self, start: int) -> Iterator["av.Packet[av.VideoStream]"]:
        """Seeks if that finds the very packet, and otherwise reads its way there without decoding."""
        known = self._index.packets[start]
        stamps = [int(stamp) for stamp in (known["dts"], known["pts"]) if stamp != UNKNOWN]
        if start and stamps and known["position"] != UNKNOWN:
            with suppress(av.FFmpegError):
                self._container.seek(min(stamps), stream=self._stream)
                packets = self._packets()
                for packet in packets:
                    if (packet.pos, packet.size) == (known["position"], known["size"]):
                        return chain([packet], packets)
                    if (packet.pos or 0) > known["position"]:
                        break
        self._container.close()
        self._open()
        return islice(self._packets(), start, None)

    def _packets(self) -> Iterator["av.Packet[av.VideoStream]"]:
        return (packet for packet in self._container.demux(self._stream) if packet.size)
