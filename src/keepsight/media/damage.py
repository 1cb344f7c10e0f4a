"""Damage that FFmpeg passes over in silence: it ends a cut file as if it were whole, and skips what it cannot parse."""

import struct
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675  # the Matroska elements that hold the frames


class DamageError(Exception):
    """Its message completes "the video is ..."."""


def intact_packets(
    container: InputContainer, stream: av.VideoStream, path: Path | None
) -> Generator["av.Packet[av.VideoStream]", None, None]:
    """The stream's packets up to the first damage, where it raises. `path` is the container's file, if it has one."""
    kind, size = container.format.name, container.size
    elements = _matroska_ends(path) if path and "matroska" in kind else None
    checked = 0.0
    packets = (packet for packet in container.demux(stream) if packet.size)
    for count, packet in enumerate(packets):
        while elements and checked <= (packet.pos or 0):
            checked = next(elements, float("inf"))
        if packet.is_corrupt:
            raise DamageError("damaged or cut short")
        if kind == "avi" and _skipped(packet, count):
            raise DamageError("damaged")
        yield packet
    for _ in elements or ():
        pass
    index = stream.index_entries
    if size and len(index) and index[len(index) - 1].pos + index[len(index) - 1].size > size:
        raise DamageError("cut short")
    if path and kind == "avi" and _riff_end(path) > path.stat().st_size + 1:  # some writers omit the last padding
        raise DamageError("cut short")


def _skipped(packet: "av.Packet[av.VideoStream]", count: int) -> bool:
    """Whether the packet lies past the place that the file's index gives for packet number `count`."""
    index = packet.stream.index_entries
    return count + 1 < len(index) and index[count].pos < index[count + 1].pos <= (packet.pos or 0)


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


def _matroska_ends(path: Path) -> Iterator[int]:
    """Walk the file's elements, giving the offset up to which they are intact."""
    size, declared = path.stat().st_size, None
    with path.open("rb") as file:
        while file.tell() < (declared or size):
            marker, name = _variable_integer(file)
            if marker > 1 << 28:
                raise DamageError("damaged")
            limit, length = _variable_integer(file)
            known = length != limit - 1  # a live recording leaves lengths open
            if marker | name == _SEGMENT and known and length:
                declared = file.tell() + length
            if marker | name not in (_SEGMENT, _CLUSTER) and file.seek(length, 1) > size:
                raise DamageError("damaged or cut short")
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
