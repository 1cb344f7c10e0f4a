"""A frame with its place in time, and what every source of frames offers."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Protocol

import cv2
import numpy as np

from keepsight.arrays import Image
from keepsight.errors import InputError
from keepsight.stretches import stretches_of

MAX_FRAME_SIDE = 16384
DEFAULT_RATE = Fraction(30)  # frames a second, for a source that states none
NO_PICTURE = np.zeros((0, 0, 3), np.uint8)  # of a damaged frame, until the size of the others is known
_MOST_NAMED = 8  # stretches of damaged frames, in a message


@dataclass(frozen=True)
class Frame:
    index: int  # counted from 0 over all decoded frames, dropped ones included
    time: float  # seconds since frame 0
    image: Image  # the way up that a player shows it
    duration: float = 0.0  # seconds; 0 where unknown
    damaged: bool = False  # it cannot be shown, and `image` is a placeholder that no tracker should see

    @property
    def pixels(self) -> Image:
        return self.image

    def check_sound(self) -> None:
        """For a frame that a target is to start in."""
        if self.damaged:
            raise InputError(f"frame {self.index} is damaged; give the target in another frame")

    def with_placeholder(self, height: int, width: int) -> "Frame":
        image = np.zeros((height, width, 3), np.uint8)
        scale = width / 640
        origin, thickness = (round(200 * scale), height // 2), max(round(2 * scale), 1)
        cv2.putText(image, "damaged frame", origin, cv2.FONT_HERSHEY_SIMPLEX, scale, (128, 128, 128), thickness)
        return replace(self, image=image)


@dataclass(frozen=True)
class Playback:
    """What a new video needs in order to play like its source."""

    rate: Fraction = DEFAULT_RATE  # nominal frames a second
    time_base: Fraction = Fraction(1, 90000)  # seconds a tick
    pixel_aspect: Fraction = Fraction(1)
    slowdown: Fraction = Fraction(1)  # the seconds that it takes to play one second of the frames' times


class Reader(Protocol):
    name: str  # for messages
    live: bool
    playback: Playback  # final once a frame has been read

    @property
    def length(self) -> int | None:
        """The number of frames that the source claims; good for a progress bar only."""

    def read(self, start: int) -> Generator[Frame, None, None]:
        """The frames from number `start` on."""

    def number_at(self, seconds: float) -> int:
        """The frame that is on the screen at that time, or the number after the last. It uses the reader up."""

    def close(self) -> None: ...


def damaged_frames_text(numbers: Iterable[int]) -> str:
    """Such as "frames 12 to 19 and 40 are damaged"."""
    runs = stretches_of(numbers)
    *others, last = [f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:_MOST_NAMED]] + (
        [f"{sum(map(len, runs[_MOST_NAMED:]))} later ones"] if len(runs) > _MOST_NAMED else []
    )
    named = f"{', '.join(others)} and {last}" if others else last
    return f"frames {named} are damaged" if sum(map(len, runs)) > 1 else f"frame {named} is damaged"


def check_size(width: int, height: int, name: object) -> None:
    if max(width, height) > MAX_FRAME_SIDE:
        raise InputError(f"{name} is {width}x{height}; the limit is {MAX_FRAME_SIDE} px a side")
