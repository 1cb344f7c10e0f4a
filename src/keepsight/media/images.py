"""Still images: frames, masks and folders of them."""

import os
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import av
import cv2
import numpy as np

from keepsight.arrays import Array, Image, Mask
from keepsight.errors import InputError
from keepsight.media.levels import Levels, choose_levels
from keepsight.media.ordering import frame_order, natural_order

if TYPE_CHECKING:
    from keepsight.media.image_files import ImageFile

IMAGE_SUFFIXES = frozenset({".avif", ".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})


def read_image(path: str | os.PathLike[str]) -> Image:
    """The picture as 8-bit RGB without alpha, turned as its EXIF orientation says."""
    with open_image(path) as file:
        samples = file.samples()
    return eight_bits(samples, lambda: choose_levels([samples]))


def eight_bits(samples: Array, levels: Callable[[], Levels]) -> Image:
    """`levels` is asked only about deeper samples."""
    if samples.dtype != np.uint8:
        return levels().shown(samples)
    return cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB) if samples.ndim == 2 else samples


def read_mask(path: str | os.PathLike[str]) -> Mask:
    """The opaque part of a cut-out, or else whatever is not black. Soft edges are cut half way."""
    with open_image(path) as file:
        if (alpha := file.alpha()) is not None and alpha.min() == 0 and alpha.any():
            return alpha > alpha.max() / 2
        levels = np.atleast_3d(file.samples()).max(-1)
        # In a map of labels, such as 0, 1, 2, the faint levels are objects and not edges.
        drawn = file.is_jpeg or levels.max() in (255, 65535)
    return levels > (levels.max() / 2 if drawn else 0)


def write_labels(path: str | os.PathLike[str], labels: Array, colors: Array) -> None:
    """Write uint8 labels (height, width) as a palette PNG that shows label n in the RGB colour `colors[n]`."""
    palette = np.full((256, 4), 255, np.uint8)
    palette[: len(colors), 1:] = colors
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width = labels.shape
    encoder.pix_fmt, encoder.time_base = "pal8", Fraction(1)
    frame = av.VideoFrame.from_ndarray((labels, palette), "pal8")  # type: ignore[arg-type]
    try:
        Path(path).write_bytes(b"".join(map(bytes, encoder.encode(frame) + encoder.encode(None))))
    except OSError as error:
        error.filename = str(path)
        raise


def read_labels(path: Path) -> Array:
    """The inverse of `write_labels`."""
    with open_image(path) as file:
        if (labels := file.palette_indices()) is None:
            raise InputError(f"{path}: not a palette image as `keepsight track --masks` writes it")
    return labels


def jpeg_bytes(image: Image) -> bytes:
    """With colour at full resolution, since people zoom in on these and train on them."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 93, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def list_images(folder: str | os.PathLike[str]) -> list[Path]:
    """The images in a folder, hidden ones aside, in natural order: 2.jpg comes before 10.jpg."""
    with os.scandir(folder) as entries:
        paths = [Path(entry.path) for entry in entries if not entry.name.startswith(".") and not entry.is_dir()]
    return natural_order(path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES)


def list_frames(folder: str | os.PathLike[str]) -> list[Path]:
    """The images in a folder, in the order of time."""
    return frame_order(list_images(folder))


def open_image(path: str | os.PathLike[str]) -> "ImageFile":
    from keepsight.media.image_files import ImageFile  # tracking a video need not wait for Pillow to load

    return ImageFile(path)
