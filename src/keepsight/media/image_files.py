"""One image file, with each of its pages as it is stored. Pillow reads the header; OpenCV decodes faster."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import PIL.ImageSequence

from keepsight.arrays import Array
from keepsight.errors import DamagedImageError, InputError
from keepsight.media.frames import MAX_FRAME_SIDE, check_size

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "AVIF")
_AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
_SUBFILE_TYPE, _BITS, _DESCRIPTION = 254, 258, 270  # TIFF tags

# Pillow's own limit on the size is below the one that we state and check.
PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS and max(PIL.Image.MAX_IMAGE_PIXELS, MAX_FRAME_SIDE**2)


class ImageFile(AbstractContextManager["ImageFile"]):
    """For one thread at a time. Use it in a `with` block."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._header: PIL.Image.Image | None = None
        with self._naming_the_file():
            try:
                self._header = PIL.Image.open(self.path, formats=_FORMATS)
            except PIL.UnidentifiedImageError:
                # Pillow has no type for a TIFF of doubles, or of floats in colour.
                if self.path.suffix.lower() not in (".tif", ".tiff"):
                    raise
        try:
            self._check_size()
        except InputError:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._header is not None:
            self._header.close()

    def pages(self) -> tuple[list[int], bool]:
        """The pages that are frames, which a thumbnail is not, and whether the file goes on past them unreadably."""
        if (header := self._header) is None:
            return list(range(cv2.imcount(str(self.path), _AS_STORED) or 1)), False
        if header.format != "TIFF":
            return list(range(getattr(header, "n_frames", 1) if header.format in ("WEBP", "AVIF") else 1)), False
        stated = re.match(r"ImageJ=.*?images=(\d+)", str(header.getexif().get(_DESCRIPTION)), re.DOTALL)
        pages, page = [], 0
        try:
            with self._naming_the_file():
                for page, each in enumerate(PIL.ImageSequence.Iterator(header)):
                    pages += [] if each.getexif().get(_SUBFILE_TYPE, 0) & 1 else [page]
        except DamagedImageError:
            return pages or [0], True
        # Past 4 GB, ImageJ writes a header for the first page only.
        return pages or [0], bool(stated and int(stated[1]) > page + 1)

    def durations(self, pages: list[int]) -> list[float]:
        """In seconds, and 0 where the file states none."""
        if (header := self._header) is None or header.format not in ("WEBP", "AVIF") or len(pages) == 1:
            return [0.0] * len(pages)
        durations = []
        with self._naming_the_file():
            for each in PIL.ImageSequence.Iterator(header):
                each.load()
                durations.append(each.info["duration"] / 1000)
        return durations

    def samples(self, page: int = 0) -> Array:
        """Grey (height, width) or RGB (height, width, 3) of any depth, turned as the EXIF orientation says."""
        header = self._header
        with self._naming_the_file():
            if header is not None and (header.format == "AVIF" or self._is_stack_for_pillow(header)):
                header.seek(page)
                self._check_size()
                picture = PIL.ImageOps.exif_transpose(header)
                samples = np.array(picture if picture.mode[0] in "IF" else picture.convert("RGB"))
                return samples.astype(samples.dtype.newbyteorder("="), copy=False)
            if self.is_jpeg:
                return self._decoded(cv2.IMREAD_COLOR_RGB)
            samples = self._decoded(_AS_STORED, page)
        if samples.dtype == np.uint8 and samples.ndim == 3:
            return cv2.cvtColor(samples, cv2.COLOR_BGR2RGB)
        return samples[..., 2::-1] if samples.ndim == 3 else samples

    def alpha(self) -> Array | None:
        if self._header is None or not self._header.has_transparency_data:
            return None
        with self._naming_the_file():
            return np.array(PIL.ImageOps.exif_transpose(self._header).convert("RGBA").getchannel("A"))

    def palette_indices(self) -> Array | None:
        with self._naming_the_file():
            return np.array(self._header) if self._header is not None and self._header.mode == "P" else None

    @property
    def is_jpeg(self) -> bool:
        return self._header is not None and self._header.format in ("JPEG", "MPO")

    @staticmethod
    def _is_stack_for_pillow(header: PIL.Image.Image) -> bool:
        """OpenCV walks to each page from the first, but Pillow cuts colour down to 8 bits."""
        if header.format not in ("TIFF", "WEBP") or not getattr(header, "is_animated", False):
            return False
        return header.mode[0] in "IF" or np.max(header.getexif().get(_BITS, 8)) <= 8

    def _decoded(self, flags: int, page: int = 0) -> Array:
        if page or self.path.suffix.lower() in (".tif", ".tiff"):  # a stack may be larger than the memory
            pages = cv2.imdecodemulti(np.memmap(self.path, mode="r"), flags, None, (page, page + 1))[1]
            samples = pages[0] if pages else None
        else:
            samples = cv2.imdecode(np.frombuffer(self.path.read_bytes(), np.uint8), flags)
        if samples is None:
            raise DamagedImageError(f"{self.path}: the image is damaged or cut short")
        check_size(samples.shape[1], samples.shape[0], self.path)
        return samples

    def _check_size(self) -> None:
        if self._header is not None:
            check_size(*self._header.size, self.path)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError):
            raise
        except PIL.Image.DecompressionBombError as error:
            raise InputError(f"{self.path}: the image is over the limit of {MAX_FRAME_SIDE} px a side") from error
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise InputError(f"{self.path}: {error.strerror}") from error
        except Exception as error:  # each of Pillow's readers fails in its own way
            raise DamagedImageError(f"{self.path}: not an image, or a damaged one") from error
