"""A frame with its place in time, and what every source of frames offers."""

from collections.abc import Generator
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

from keepsight.arrays import Image
from keepsight.errors import InputError

MAX_FRAME_SIDE = 16384
DEFAULT_RATE = Fraction(30)  # frames a second, for a source that states none


@dataclass(frozen=True)
class Frame:
    index: int  # counted from 0 over all decoded frames, dropped ones included
    time: float  # seconds since frame 0
    image: Image  # the way up that a player shows it
    duration: float = 0.0  # seconds; 0 where unknown

    @property
    def pixels(self) -> Image:
        return self.image


@dataclass(frozen=True)
class Playback:
    """What a new video needs in order to play like its source."""

    rate: Fraction = DEFAULT_RATE  # nominal frames a second
    time_base: Fraction = Fraction(1, 90000)  # seconds a tick
    pixel_aspect: Fraction = Fraction(1)


class Reader(Protocol):
    name: str  # for messages
    live: bool
    length: int | None  # the number of frames that the source claims; good for a progress bar only
    playback: Playback  # final once a frame has been read

    def read(self, start: int) -> Generator[Frame, None, None]:
        """The frames from number `start` on."""

    def close(self) -> None: ...


def check_size(width: int, height: int, name: object) -> None:
    if max(width, height) > MAX_FRAME_SIDE:
        raise InputError(f"{name} is {width}x{height}; the limit is {MAX_FRAME_SIDE} px a side")
