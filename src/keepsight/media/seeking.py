"""Decoding any one frame of an indexed video."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType

from keepsight.arrays import Image
from keepsight.media.containers import open_file
from keepsight.media.damage import Packet
from keepsight.media.decoding import picture_converter, video_stream
from keepsight.media.indexing import MAX_REORDERING, UNKNOWN, FrameIndex, checksum
from keepsight.media.salvage import Decoded, Salvage


class Seeker:
    """Never trusts a seek: a picture is handed out only if it bears the mark that the index has for that frame."""

    def __init__(self, path: Path, index: FrameIndex) -> None:
        self._path, self._index = path, index
        self._converter = picture_converter(path)
        self._decoded: Generator[Decoded, None, None] | None = None
        self._reached = self._wanted = -1  # the last frame decoded, as far as is known, and the last asked for
        self._met_damage = False
        self._open()

    def image(self, number: int) -> Image | None:
        """None for a damaged frame. Quickest for frames in rising order."""
        if self._index.marks[number] == UNKNOWN:
            return None
        image = self._search(number)
        if image is None and not self._met_damage:
            # With a thread for each frame, an error costs good frames too.
            self.close()
            self._met_damage = True
            self._open()
            image = self._search(number)
        return image

    def _search(self, number: int) -> Image | None:
        entry = int(np.searchsorted(self._index.entry_frames, number, "right")) - 1
        entry = entry if self._index.entry_frames[entry] else 0
        is_ahead = self._wanted < number and self._index.entry_frames[entry] <= self._wanted + 1
        self._wanted, stride = number, 1
        with suppress(av.FFmpegError):
            found, image = self._decode_up_to(number) if is_ahead else (False, None)
            # Not every key frame leads to all frames after it, so a miss means starting earlier.
            while not found and entry >= 0:
                self._start_at(entry)
                found, image = self._decode_up_to(number)
                entry, stride = max(entry - stride, 0) if entry else -1, 2 * stride
            if found:
                return image
        self._stop()
        return None

    def close(self) -> None:
        self._stop()
        self._container.close()

    def _open(self) -> None:
        self._container = open_file(self._path)
        self._stream = video_stream(self._container, str(self._path))
        self._stream.codec_context.thread_type = "SLICE" if self._met_damage else "AUTO"

    def _stop(self) -> None:
        if self._decoded is not None:
            self._decoded.close()
        self._decoded = None

    def _decode_up_to(self, number: int) -> tuple[bool, Image | None]:
        """Whether the frame was met, and its picture unless it is damaged."""
        marks = self._index.marks
        for frame, stamp in self._decoded or ():
            if self._index.by_stamp:
                self._reached = int(np.searchsorted(marks, stamp or 0))
                if stamp == marks[number]:
                    return True, None if frame is None else self._picture(frame)
                if self._reached > number:
                    break
            else:
                self._reached += 1
                if frame is not None and checksum(image := self._picture(frame)) == marks[number]:
                    return True, image
                if self._reached > number + MAX_REORDERING:
                    break
        return False, None

    def _picture(self, frame: av.VideoFrame) -> Image:
        self._converter.note_orientation(frame)
        return self._converter.convert(frame)

    def _start_at(self, entry: int) -> None:
        self._stop()
        if self._index.first is not None:
            self._converter.note_orientation(self._index.first)
        self._reached = int(self._index.entry_frames[entry]) - 1
        self._decoded = self._decode(int(self._index.entry_packets[entry]))

    def _decode(self, start: int) -> Generator[Decoded, None, None]:
        packets = islice(self._packets_from(start), len(self._index.packets) - start)
        key = self._index.packets["pts"][start] if start and self._index.by_stamp else None
        for frame, stamp in Salvage(self._stream).decode(self._skipping_early(packets)):
            if key is not None and frame is not None:
                if (frame.pts or 0) < key:
                    continue
                # A stream that renews its picture bit by bit has key frames that give only nearly right pictures.
                if frame.pts != key or frame.pict_type != PictureType.I:
                    return
            key = None
            yield Decoded(frame, frame.pts if frame is not None else stamp)

    def _skipping_early(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """A frame before the wanted one need not be decoded if no other is built on it."""
        codec = self._stream.codec_context
        can_skip = self._index.by_stamp and codec.codec.canonical_name == "h264" and not self._met_damage
        for packet in packets:
            if can_skip:
                codec.skip_frame = "NONREF" if (packet.pts or 0) < self._index.marks[self._wanted] else "DEFAULT"
            yield packet

    def _packets_from(self, start: int) -> Iterator[Packet]:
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

    def _packets(self) -> Iterator[Packet]:
        return (packet for packet in self._container.demux(self._stream) if packet.size)
