"""Images as a source of frames: a folder of them, or the pages of one file."""

from collections.abc import Generator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from keepsight.arrays import Array, Image
from keepsight.errors import DamagedImageError, InputError
from keepsight.media.frames import DEFAULT_RATE, NO_PICTURE, Frame, Playback
from keepsight.media.images import eight_bits, open_image
from keepsight.media.levels import SAMPLED_FRAMES, Levels, choose_levels
from keepsight.media.moments import SLACK

if TYPE_CHECKING:
    from keepsight.media.image_files import ImageFile


class ImageSequence:
    """A reader that also gives its frames in any order. For one thread at a time."""

    live = False

    def __init__(self, name: object, paths: list[Path], rate: Fraction | None = None) -> None:
        """`rate` replaces the default, or the rate that an animation states."""
        if not paths:
            raise InputError(f"{name}: the folder holds no images")
        self.name, self.paths = str(name), paths
        self.cut: str | None = None  # why there are no more frames
        self._file: ImageFile | None = None
        self._levels: Levels | None = None
        self._pages, stated = self._list_pages()
        self.length: int = len(self._pages)
        if all(stated):
            own = Fraction(len(stated) / sum(stated)).limit_denominator(1001)
            self.playback = Playback(own, Fraction(1, 1000), slowdown=(rate or own) / own)
            self._times = np.cumsum([0, *stated]) / float(self.playback.slowdown)
        else:
            rate = rate or DEFAULT_RATE
            self.playback = Playback(rate, 1 / rate)
            self._times = np.arange(self.length + 1) * rate.denominator / rate.numerator

    def read(self, start: int) -> Generator[Frame, None, None]:
        yield from map(self.frame, range(start, self.length))
        if self.cut:
            raise InputError(self.cut)

    def frame(self, number: int) -> Frame:
        time, duration = self.time(number), self.time(number + 1) - self.time(number)
        try:
            return Frame(number, time, self.image(number), duration)
        except DamagedImageError:
            return Frame(number, time, NO_PICTURE, duration, damaged=True)
        except InputError as error:
            raise InputError(f"frame {number}: {error}") from error

    def image(self, number: int) -> Image:
        return eight_bits(self._samples(number), self._shared_levels)

    def time(self, number: int) -> float:
        return float(self._times[number])

    def number_at(self, seconds: float) -> int:
        return int(np.searchsorted(self._times, seconds + SLACK, "right")) - 1

    def file_of(self, number: int) -> Path:
        return self._pages[number][0]

    def close(self) -> None:
        """It can still be read afterwards."""
        if self._file is not None:
            self._file.close()
        self._file = None

    def __getstate__(self) -> dict[str, object]:
        """A copy opens its own file."""
        return vars(self) | {"_file": None}

    def _list_pages(self) -> tuple[list[tuple[Path, int]], list[float]]:
        """Cameras split a long stack into several files. If the first has one page, the others are not opened yet."""
        pages: list[tuple[Path, int]] = []
        durations: list[float] = []
        for path in self.paths:
            numbers, is_cut, stated = [0], False, [0.0]
            with suppress(DamagedImageError), open_image(path) as file:
                numbers, is_cut = file.pages()
                stated = file.durations(numbers)
            if not pages and len(numbers) == 1 and not is_cut:
                return [(path, 0) for path in self.paths], [0.0]
            pages, durations = pages + [(path, number) for number in numbers], durations + stated
            if is_cut:
                self.cut = f"{path}: the stack is damaged or cut short at frame {len(pages)}"
                break
        return pages, durations

    def _samples(self, number: int) -> Array:
        path, page = self._pages[number]
        if self.length == len(self.paths):
            with open_image(path) as file:
                return file.samples()
        if self._file is None or self._file.path != path:
            self.close()
            self._file = open_image(path)
        return self._file.samples(page)

    def _shared_levels(self) -> Levels:
        if self._levels is None:
            self._levels = choose_levels(self._spread())
        return self._levels

    def _spread(self) -> Generator[Array, None, None]:
        for number in np.unique(np.linspace(0, self.length - 1, SAMPLED_FRAMES, dtype=int)).tolist():
            with suppress(InputError):
                if (samples := self._samples(number)).dtype != np.uint8:
                    yield samples
