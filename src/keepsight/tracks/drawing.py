"""Results drawn on their frame."""

import colorsys

import cv2
import numpy as np

from keepsight.arrays import Floats, Image, Mask
from keepsight.geometry.polygons import box_corners
from keepsight.methods.base import Result

Rgb = tuple[int, ...]
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SHIFT = 4  # OpenCV takes coordinates with this many fractional bits
_FAR = 1 << 20  # pixels; keeps those coordinates within 32 bits


def target_color(place: int) -> Rgb:
    """A bright colour for the target at `place`, from 0. Steps of the golden angle keep hues apart."""
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb((0.52 + 0.382 * place) % 1, 0.8, 1))


def draw_result(image: Image, result: Result, label: str, color: Rgb) -> None:
    """Draw in place. A target that is not visible gets a thin grey box at the best guess."""
    color = color if result.visible else (190, 190, 190)
    draw_region(image, result, color)
    caption = f"{label}  {result.score:.2f}" if result.visible else f"{label}  not visible"
    draw_caption(image, caption.encode(errors="replace").decode(), result.box.x, result.box.y, color)


def draw_region(image: Image, result: Result, color: Rgb) -> None:
    if result.visible and result.mask is not None:
        _tint(image, result.mask, color)
    bold = round(1.6 * _unit(image)) if result.visible else 1
    _outline(image, box_corners(result.box), color, bold if result.polygon is None else 1)
    if result.visible and result.polygon is not None:
        _outline(image, result.polygon, color, bold)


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


def draw_caption(image: Image, text: str, x: float, y: float, color: Rgb) -> None:
    """A tag that stands on the point (x, y), moved as far as needed to lie in the picture."""
    unit = _unit(image)
    scale, thickness, pad = 0.42 * unit, max(round(0.7 * unit), 1), round(3 * unit)
    (text_width, text_height), _ = cv2.getTextSize(text, _FONT, scale, thickness)
    width, height = text_width + 2 * pad, text_height + 2 * pad
    left = round(max(min(x - unit, image.shape[1] - width), 0))
    top = round(max(min(y, image.shape[0]) - height, 0))
    cv2.rectangle(image, (left, top), (left + width, top + height), color, cv2.FILLED)
    cv2.putText(image, text, (left + pad, top + height - pad), _FONT, scale, (16, 16, 16), thickness, cv2.LINE_AA)
