"""Results drawn on their frame."""

import colorsys
from collections.abc import Iterable, Mapping
from typing import Literal

import cv2
import numpy as np

from keepsight.arrays import Floats, Image, Mask
from keepsight.errors import InputError
from keepsight.geometry.boxes import Box
from keepsight.geometry.polygons import box_corners
from keepsight.geometry.windows import sample_window
from keepsight.methods.base import Result

Rgb = tuple[int, ...]
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LEAST_FONT_SIZE = 16  # pixels; the strokes of Chinese characters need as many
_LONGEST_LABEL = 500  # letters; more fit in no picture
_CLOSE_UP_MARGIN = 1.5
_SHIFT = 4  # OpenCV takes coordinates with this many fractional bits
_FAR = 1 << 20  # pixels; keeps those coordinates within 32 bits


def draw(
    image: Image,
    results: Result | Iterable[Result] | Mapping[str, Result],
    *,
    color: Literal["rgb", "bgr"] = "rgb",
) -> Image:
    """A copy of the image with the results drawn on it, as in the videos of `keepsight track`.

    Args:
        image: uint8, (height, width, 3) or grey.
        results: one, several, which are numbered from 1, or several by their labels.
        color: the order of the image's channels.
    """
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(f"an image is uint8 of shape (height, width, 3); got {image.dtype} of shape {image.shape}")
    if color not in ("rgb", "bgr"):
        raise InputError(f'color is "rgb" or "bgr", not {color!r}')
    drawn = np.array(np.broadcast_to(np.atleast_3d(image)[..., :3], (*image.shape[:2], 3)), order="C")
    results = [results] if isinstance(results, Result) else results
    for place, (label, result) in enumerate(results.items() if isinstance(results, Mapping) else enumerate(results, 1)):
        if not isinstance(result, Result):
            raise InputError(f"draw takes the results of a tracker; got {type(result).__name__}")
        if result.mask is not None and result.mask.shape != drawn.shape[:2]:
            raise InputError(f"the mask of {label!r} has the shape {result.mask.shape}, and the image {image.shape}")
        draw_result(drawn, result, str(label), target_color(place)[:: -1 if color == "bgr" else 1])
    return drawn


def target_color(place: int) -> Rgb:
    """A bright colour for the target at `place`, from 0. Steps of the golden angle keep hues apart."""
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb((0.52 + 0.382 * place) % 1, 0.8, 1))


def draw_result(image: Image, result: Result, label: str, color: Rgb) -> None:
    """Draw in place. A target that is not visible gets a thin grey box at the best guess."""
    color = color if result.visible else (190, 190, 190)
    draw_region(image, result, color)
    text = f"{result.score:.2f}" if result.visible else "not visible"
    draw_caption(image, text, result.box.x, result.box.y, color, label=label.encode(errors="replace").decode())


def draw_region(image: Image, result: Result, color: Rgb) -> None:
    if result.visible and result.mask is not None:
        _tint(image, result.mask, color)
    bold = round(1.6 * _unit(image)) if result.visible else 1
    _outline(image, box_corners(result.box), color, bold if result.polygon is None else 1)
    if result.visible and result.polygon is not None:
        _outline(image, result.polygon, color, bold)


def close_up(image: Image, box: Box, size: int, color: Rgb) -> Image:
    """A square of `size` pixels a side around the box, which is outlined."""
    side = _CLOSE_UP_MARGIN * max(box.w, box.h, 1)
    window = Box.from_centre(*box.centre, side, side)
    left, top, right, bottom = (round(size * edge) for edge in box.relative_to(window).xyxy)
    return cv2.rectangle(sample_window(image, window, size), (left, top), (right, bottom), color)


def _unit(image: Image) -> float:
    return max(min(image.shape[:2]) / 360, 1)


def _tint(image: Image, mask: Mask, color: Rgb) -> None:
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    span = np.s_[top : top + height, left : left + width]
    patch, inside = image[span], mask[span]
    patch[inside] = 0.55 * patch[inside] + 0.45 * np.array(color)


def _outline(image: Image, corners: Floats, color: Rgb, thickness: int) -> None:
    points = ((corners.clip(-_FAR, _FAR) - 0.5) * (1 << _SHIFT)).round().astype(np.int32)
    cv2.polylines(image, [points], True, color, thickness, cv2.LINE_AA, _SHIFT)


def draw_caption(image: Image, text: str, x: float, y: float, color: Rgb, *, label: str = "") -> None:
    """A tag that stands on the point (x, y), moved as far as needed to lie in the picture.

    `text` is ASCII. The `label` before it may be in any script.
    """
    unit = _unit(image)
    scale, thickness, pad = 0.42 * unit, max(round(0.7 * unit), 1), round(3 * unit)
    text = f"{label}  {text}".strip() if label.isascii() else text
    (text_width, text_height), _ = cv2.getTextSize(text, _FONT, scale, thickness)
    height, baseline, cover = text_height + 2 * pad, text_height + pad, None
    if not label.isascii():
        from keepsight.tracks.lettering import text_cover  # most runs need not load it

        size = max(round(13 * unit), _LEAST_FONT_SIZE)
        height, baseline = round(1.4 * size), round(1.05 * size)
        cover = text_cover(label[:_LONGEST_LABEL], size, height, baseline)
    indent = pad if cover is None else 3 * pad + cover.shape[1]
    width = indent + text_width + pad
    left = round(max(min(x - unit, image.shape[1] - width), 0))
    top = round(max(min(y, image.shape[0]) - height, 0))
    ink = (16, 16, 16) if color[1] > 100 else (255, 255, 255)  # a colour with little green is dark
    cv2.rectangle(image, (left, top), (left + width, top + height), color, cv2.FILLED)
    cv2.putText(image, text, (left + indent, top + baseline), _FONT, scale, ink, thickness, cv2.LINE_AA)
    if cover is not None:
        patch = image[top : top + height, left + pad : left + pad + cover.shape[1]]
        share = cover[: patch.shape[0], : patch.shape[1], None] / 255
        patch[:] = (1 - share) * patch + share * ink
