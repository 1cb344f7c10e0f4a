"""Laying explanations out as images."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from keepsight.arrays import Floats, Image
from keepsight.explain.explainer import Explanation
from keepsight.explain.views import TOKEN, Panel
from keepsight.tracks.drawing import draw_result, target_color

SIDE = 192  # px, of a search image
COLUMNS = 6
_GAP = 8
_PAPER = 255
_ELIMINATED = (200, 200, 200)


def frame_sheet(frame: Image, index: int, explanation: Explanation) -> Image:
    """The frame with its box, the network's inputs and the score map, then each view layer by layer."""
    result, search, templates, score_map, views, effects = explanation
    overview = frame.copy()
    draw_result(overview, result, "target", target_color(0))
    width = min(max(round(SIDE * frame.shape[1] / frame.shape[0]), 1), 4 * SIDE)
    top = [
        _captioned(cv2.resize(overview, (width, SIDE), interpolation=cv2.INTER_AREA), f"frame {index}"),
        _captioned(_pair(templates, search), "templates, search image"),
        _captioned(_heated(search, score_map), f"score map, peak {score_map.max():.2f}"),
    ]
    parts = [_row(top)]
    for title, panels in views.items():
        tiles = [_captioned(_drawn(panel, explanation), _caption(layer, panel)) for layer, panel in enumerate(panels)]
        parts += [_text(title, scale=0.6), _grid(tiles)]
    for title, panels in effects.items():
        parts += [_text(title, scale=0.6), _grid([_effect_tile(panel, explanation) for panel in panels])]
    return _column(parts)


def token_tile(index: int, explanation: Explanation) -> Image | None:
    """The temporal token's attention over the search image, averaged over layers, if the tracker has such a token."""
    if TOKEN not in explanation.views:
        return None
    weights = np.nan_to_num(np.array([panel.on_search for panel in explanation.views[TOKEN]])).mean(0)
    return _captioned(_heated(explanation.search, weights), f"frame {index}")


def token_sheet(tiles: Sequence[Image]) -> Image:
    return _column([_text(f"{TOKEN}, mean of all layers", scale=0.6), _grid(tiles)])


def _effect_tile(panel: Panel, explanation: Explanation) -> Image:
    """Every token changes somewhat, so the colours span the least change to the most."""
    values = next(part for part in panel if part is not None)
    low, high = np.nanmin(values), np.nanmax(values)
    raised = Panel(*(None if part is None else part - low for part in panel))
    return _captioned(_drawn(raised, explanation), f"{low:.0%} to {high:.0%} of its length")


def _drawn(panel: Panel, explanation: Explanation) -> Image:
    on_templates, on_search = panel
    search = None if on_search is None else _heated(explanation.search, on_search)
    if on_templates is None:
        return _pair([], search)
    pairs = zip(explanation.templates, on_templates, strict=True)
    return _pair([_heated(image, weights, on_templates.max()) for image, weights in pairs], search)


def _caption(layer: int, panel: Panel) -> str:
    if panel.on_templates is None or panel.on_search is None:
        return f"layer {layer}"
    return f"layer {layer}: templates {panel.on_templates.sum():.0%}, search {np.nansum(panel.on_search):.0%}"


def _heated(image: Image, weights: Floats, peak: float | None = None) -> Image:
    """A grey copy, `SIDE` wide, coloured by the weights from 0 to `peak`. Cells whose weight is NaN are blanked."""
    size = (SIDE, SIDE)
    values, known = np.nan_to_num(weights).astype(np.float32), np.isfinite(weights).astype(np.float32)
    # Dividing by the share of known cells keeps blanked cells from dimming their neighbours.
    smooth = cv2.resize(values, size) / np.maximum(cv2.resize(known, size), 1e-6)
    levels = (255 * smooth / max(peak or values.max(), 1e-12)).clip(0, 255).astype(np.uint8)
    grey = cv2.cvtColor(cv2.resize(image, size), cv2.COLOR_RGB2GRAY)[..., None]
    heated = (0.55 * cv2.applyColorMap(levels, cv2.COLORMAP_TURBO)[..., ::-1] + 0.45 * grey).astype(np.uint8)
    heated[cv2.resize(known, size, interpolation=cv2.INTER_NEAREST_EXACT) == 0] = _ELIMINATED
    return heated


def _pair(templates: Sequence[Image], search: Image | None) -> Image:
    """The templates at half size, two in a column, then the search image."""
    if search is None:
        return _row([cv2.resize(image, (SIDE, SIDE)) for image in templates], gap=2)
    small = [cv2.resize(image, (SIDE // 2 - 1,) * 2, interpolation=cv2.INTER_AREA) for image in templates]
    columns = [_column(small[start : start + 2], gap=2) for start in range(0, len(small), 2)]
    return _row([*columns, cv2.resize(search, (SIDE, SIDE))], gap=2)


def _text(text: str, scale: float = 0.42) -> Image:
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    height = math.ceil(40 * scale)
    strip = np.full((height, width + 2, 3), _PAPER, np.uint8)
    return cv2.putText(strip, text, (0, height * 3 // 4), cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 1, cv2.LINE_AA)


def _captioned(image: Image, caption: str) -> Image:
    return _column([_text(caption), image], gap=0)


def _grid(tiles: Sequence[Image]) -> Image:
    return _column([_row(tiles[start : start + COLUMNS]) for start in range(0, len(tiles), COLUMNS)])


def _column(images: Sequence[Image], gap: int = _GAP) -> Image:
    width = max(image.shape[1] for image in images)
    padded = [
        np.pad(image, [(gap, 0), (0, width - image.shape[1]), (0, 0)], constant_values=_PAPER) for image in images
    ]
    return np.vstack(padded)[gap:]


def _row(images: Sequence[Image], gap: int = _GAP) -> Image:
    return _column([image.swapaxes(0, 1) for image in images], gap).swapaxes(0, 1)
