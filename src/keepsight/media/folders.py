"""A folder of images as a source of frames."""

from collections.abc import Generator
from fractions import Fraction
from pathlib import Path

from keepsight.errors import InputError
from keepsight.media.frames import Frame, Playback
from keepsight.media.images import list_images, read_image


class FolderReader:
    live = False

    def __init__(self, folder: Path, rate: Fraction) -> None:
        self.name, self.paths = str(folder), list_images(folder)
        if not self.paths:
            raise InputError(f"{folder}: the folder holds no images")
        self.length: int | None = len(self.paths)
        self.playback = Playback(rate, 1 / rate)

    def read(self, start: int) -> Generator[Frame, None, None]:
        rate = self.playback.rate
        for index, path in enumerate(self.paths[start:], start):
            try:
                image = read_image(path)
            except InputError as error:
                raise InputError(f"frame {index}: {error}") from error
            yield Frame(index, float(index / rate), image, float(1 / rate))

    def close(self) -> None:
        """No file stays open."""
