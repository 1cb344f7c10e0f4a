"""Still images: frames, masks and folders of them."""

import io
import os
import re
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from keepsight.arrays import Array, Image, Mask
from keepsight.errors import InputError
from keepsight.media.frames import MAX_FRAME_SIDE, check_size

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
_JPEG = b"\xff\xd8"
_IMAGE_FORMATS = "bmp_pipe,jpeg_pipe,mjpeg,pgm_pipe,png_pipe,apng,ppm_pipe,tiff_pipe,webp_pipe"


def read_image(path: str | os.PathLike[str]) -> Image:
    """The picture as 8-bit RGB without alpha, turned as its EXIF orientation says."""
    return _decode(_checked_bytes(path), cv2.IMREAD_COLOR_RGB, path)


def read_mask(path: str | os.PathLike[str]) -> Mask:
    """The opaque part of a cut-out, or else whatever is not black. Soft edges are cut half way."""
    data = _checked_bytes(path)
    stored = _decode(data, cv2.IMREAD_UNCHANGED, path)
    if stored.shape[2:] == (4,) and (alpha := stored[..., 3]).min() == 0 and alpha.any():
        return alpha > alpha.max() / 2
    levels = np.atleast_3d(_decode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH, path)).max(-1)
    # In a map of labels, such as 0, 1, 2, the faint levels are objects and not edges.
    drawn = data.startswith(_JPEG) or levels.max() in (255, 65535)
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
    """The inverse of `write_labels`. OpenCV would give the colours instead."""
    try:
        with av.open(io.BytesIO(_checked_bytes(path)), "r", format="png_pipe") as container:
            frame = next(container.decode(video=0), None)
    except av.FFmpegError as error:
        raise InputError(f"{path}: not a PNG, or a damaged one") from error
    if frame is None or frame.format.name != "pal8":
        raise InputError(f"{path}: not a palette image as `keepsight track --masks` writes it")
    labels: Array = frame.to_ndarray()[0]
    return labels


def jpeg_bytes(image: Image) -> bytes:
    """With colour at full resolution, since people zoom in on these and train on them."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 93, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def list_images(folder: str | os.PathLike[str]) -> list[Path]:
    """The images in a folder, hidden ones aside, in natural order: 2.jpg comes before 10.jpg."""
    with os.scandir(folder) as entries:
        paths = [Path(entry.path) for entry in entries if not entry.name.startswith(".") and not entry.is_dir()]
    return sorted((path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES), key=_natural_key)


def _natural_key(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name


def _checked_bytes(path: str | os.PathLike[str]) -> bytes:
    """The file's content, once FFmpeg has found the size acceptable; OpenCV cannot tell it without decoding."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        with av.open(io.BytesIO(data), "r", container_options={"format_whitelist": _IMAGE_FORMATS}) as container:
            codec = container.streams.video[0].codec_context
            width, height = codec.width, codec.height
    except av.FFmpegError as error:
        raise InputError(f"{path}: not an image, or a damaged one") from error
    if not width:
        raise InputError(f"{path}: the image is damaged, or over the limit of {MAX_FRAME_SIDE} px a side")
    check_size(width, height, path)
    return data


def _decode(data: bytes, flags: int, path: object) -> Array:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise InputError(f"{path}: the image is damaged or cut short")
    return image
