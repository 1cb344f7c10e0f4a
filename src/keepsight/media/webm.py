"""Stating the shape of pixels in a WebM file.

VP9 has no field for it, and FFmpeg takes WebM's from a field of the stream that PyAV cannot set. So the track gets a
title that is just as long as the display size, and the finished header trades one for the other. Nothing moves.
"""

from fractions import Fraction
from pathlib import Path

PLACEHOLDER = "keepsight"
_HEADER_BYTES = 4096
# The identifiers of Matroska's elements.
_NAME, _VIDEO, _PIXEL_WIDTH, _DISPLAY_WIDTH, _DISPLAY_HEIGHT = b"\x53\x6e", b"\xe0", b"\xb0", b"\x54\xb0", b"\x54\xba"


def state_pixel_aspect(path: Path, width: int, height: int, pixel_aspect: Fraction) -> None:
    """In a file whose video track has the title `PLACEHOLDER`. The display size counts only as a ratio."""
    if not path.is_file():
        return
    shape = (pixel_aspect * width / height).limit_denominator(4096)
    scale = max(round(height / shape.denominator), 1)
    display = _element(_DISPLAY_WIDTH, (scale * shape.numerator).to_bytes(3))
    display += _element(_DISPLAY_HEIGHT, (scale * shape.denominator).to_bytes(3))
    with path.open("rb+") as file:
        before, title, after = file.read(_HEADER_BYTES).partition(_element(_NAME, PLACEHOLDER.encode()))
        if not title:  # the run failed before there was a header
            return
        # The Video element begins with its size, of one byte, and then the width.
        content = after.index(_element(_PIXEL_WIDTH, width.to_bytes((width.bit_length() + 7) // 8)))
        assert after[content - 2 : content - 1] == _VIDEO
        file.seek(len(before))
        file.write(after[: content - 1] + bytes([after[content - 1] + len(display)]) + display)


def _element(identifier: bytes, content: bytes) -> bytes:
    return identifier + bytes([0x80 | len(content)]) + content
