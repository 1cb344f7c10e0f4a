"""Damage that FFmpeg passes over in silence: it ends a cut file as if it were whole, and skips what it cannot parse."""

import mmap
import struct
from collections.abc import Generator, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TypeAlias

import av
from av.container import InputContainer

Packet: TypeAlias = "av.Packet[av.VideoStream]"

INDEXED_CONTAINERS = ("mov", "matroska", "avi")  # in others, packets can vanish unnoticed
_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675  # the Matroska elements that hold the frames


class DamageError(Exception):
    """Damage that no frame follows. Its message completes "the video is ..."."""


def checked_packets(
    container: InputContainer, stream: av.VideoStream, path: Path | None
) -> Generator["Packet | None", None, None]:
    """The stream's packets, with None wherever some were lost. `path` is the container's file, if it has one."""
    kind, size = container.format.name, container.size
    demuxed = _demuxed(container, stream)
    packets: Iterator[Packet | None] = demuxed
    if kind == "avi":
        packets = _checked_by_index(demuxed)
    elif path and "matroska" in kind:
        packets = _checked_by_elements(demuxed, path)
    spoilt = None
    for packet in packets:
        if spoilt is not None:
            yield spoilt
        spoilt = packet if packet is not None and packet.is_corrupt else None
        if spoilt is None:
            yield packet
    if spoilt is not None:
        raise DamageError("damaged or cut short")
    index = stream.index_entries
    if size and len(index) and index[len(index) - 1].pos + index[len(index) - 1].size > size:
        raise DamageError("cut short")
    if path and kind == "avi" and _riff_end(path) > path.stat().st_size + 1:  # some writers omit the last padding
        raise DamageError("cut short")


def _demuxed(container: InputContainer, stream: av.VideoStream) -> Iterator[Packet]:
    """A first frame too damaged to look like a key frame must not pass for a recording that begins between two."""
    packets = (packet for packet in container.demux(stream) if packet.size)
    for first in islice(packets, 1):
        if container.format.name.startswith(INDEXED_CONTAINERS) and len(index := stream.index_entries):
            is_listed = index[0].pos == first.pos or index[0].timestamp == first.pts
            first.is_keyframe |= is_listed and index[0].is_keyframe
        yield first
    yield from packets


def _checked_by_index(packets: Iterator[Packet]) -> Iterator["Packet | None"]:
    """FFmpeg times an AVI's packets by counting them, so after a loss only the file's index knows their places."""
    place, shifted = 0, False
    for packet in packets:
        index, expected = packet.stream.index_entries, place
        while place + 1 < len(index) and index[place].pos < index[place + 1].pos <= (packet.pos or 0):
            place += 1
        if place > expected:
            shifted = True
            yield None
        if shifted and place < len(index):
            packet.pts, packet.dts, packet.is_keyframe = None, index[place].timestamp, index[place].is_keyframe
        yield packet
        place += 1


def _checked_by_elements(packets: Iterator[Packet], path: Path) -> Iterator["Packet | None"]:
    elements, checked = _matroska_ends(path), 0.0
    for packet in packets:
        while checked <= (packet.pos or 0):
            if (end := next(elements, float("inf"))) is None:
                yield None
            checked = end or checked
        yield packet
    if None in elements:
        raise DamageError("damaged")


def _riff_end(path: Path) -> int:
    """Where an AVI file says that it ends."""
    end = 0
    with path.open("rb") as file:
        while len(header := file.read(8)) == 8 and header.startswith(b"RIFF"):
            (size,) = struct.unpack("<4xI", header)
            if size == 0xFFFFFFFF:  # written to a pipe, so never filled in
                break
            end = file.seek(size + size % 2, 1)
    return end


def _matroska_ends(path: Path) -> Iterator[int | None]:
    """Walk the file's elements, giving the offset up to which they are intact, and None for damage that ends again."""
    size, declared = path.stat().st_size, None
    with path.open("rb") as file:
        while (start := file.tell()) < (declared or size):
            try:
                marker, name = _variable_integer(file)
                if marker > 1 << 28:
                    raise DamageError("damaged")
                limit, length = _variable_integer(file)
                known = length != limit - 1  # a live recording leaves lengths open
                if marker | name == _SEGMENT and known and length:
                    declared = file.tell() + length
                if marker | name not in (_SEGMENT, _CLUSTER) and file.seek(length, 1) > size:
                    raise DamageError("damaged or cut short")
            except DamageError:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:  # FFmpeg too goes on from there
                    cluster = data.find(_CLUSTER.to_bytes(4), start + 1)
                if cluster < 0:
                    raise
                file.seek(cluster)
                yield None
            yield file.tell()


def _variable_integer(file: BinaryIO) -> tuple[int, int]:
    """An EBML integer, as its marker bit and the value below it."""
    first = file.read(1)
    if first == b"\0":
        raise DamageError("damaged")
    width = 9 - int.from_bytes(first).bit_length()
    data = first + file.read(width - 1)
    if len(data) < width:
        raise DamageError("cut short")
    marker = 1 << 7 * width
    return marker, int.from_bytes(data) - marker
