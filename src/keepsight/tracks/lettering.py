"""Text in any script, as pixels. OpenCV's own font has few scripts, and Pillow joins Arabic only on some systems."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
import uharfbuzz as hb

from keepsight.arrays import Array

# They are coarse, but have every living script, so labels can be read on a server without fonts too.
_OWN_FONTS = tuple(Path(__file__).parent / "fonts" / name for name in ("unifont.otf", "unifont_upper.otf"))
_PLAIN = re.compile(r"sans|gothic|hei|segoeui|arial|helvetica|msyh|malgun|nirmala")
_STYLED = re.compile(r"bold|italic|oblique|light|thin|black|mono|serif|condensed|math|unifont")
_UNITS = 64  # to a pixel; HarfBuzz places glyphs in whole numbers


@lru_cache(maxsize=256)
def text_cover(text: str, size: int, height: int, baseline: int) -> Array:
    """How much of each pixel (height, width) the text covers, from 0 to 255. `size` is the font's, in pixels."""
    raster, pen = hb.RasterDraw(), 0
    for word, backwards in _in_display_order(text):
        font = hb.Font(
            _face_for(text, _system_fonts()) or _face_for(word, _system_fonts() + _OWN_FONTS) or _face(_OWN_FONTS[0])
        )
        font.scale = size * _UNITS, size * _UNITS
        buffer = hb.Buffer()
        buffer.add_str(word)
        buffer.direction = "rtl" if backwards else "ltr"
        buffer.guess_segment_properties()
        hb.shape(font, buffer)
        for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            raster.transform = 1 / _UNITS, 0, 0, 1 / _UNITS, (pen + place.x_offset) / _UNITS, place.y_offset / _UNITS
            raster.draw_glyph(font, glyph.codepoint)
            pen += place.x_advance
    width = pen // _UNITS + 2
    raster.extents = hb.RasterExtents(0, baseline - height, width, height, 0)
    return np.frombuffer(raster.render().buffer, np.uint8).reshape(height, -1)[::-1, :width]


def _in_display_order(text: str) -> list[tuple[str, bool]]:
    """The words, numbers and what lies between them from left to right, each with whether it runs from the right.

    This is Unicode's bidirectional algorithm for one line without explicit embeddings.
    """
    kinds: list[str] = []
    for letter in text:
        kind = unicodedata.bidirectional(letter)
        joined = kinds and (kind in ("NSM", "BN") or (kinds[-1] == "digit" and kind in ("CS", "ET") and letter != " "))
        kinds.append(
            kinds[-1] if joined else {"L": "L", "R": "R", "AL": "R", "EN": "digit", "AN": "digit"}.get(kind, "")
        )
    runs = [(kind, "".join(text[at] for at in run)) for kind, run in groupby(range(len(text)), kinds.__getitem__)]
    base = latest = next((kind for kind in kinds if kind in ("L", "R")), "L")
    sides = [(latest := kind if kind in ("L", "R") else latest) if kind else "" for kind, _ in runs]
    levelled = []
    for at, (kind, word) in enumerate(runs):
        around = [base, *sides, base][at : at + 3 : 2]
        side = sides[at] or (around[0] if around[0] == around[1] else base)
        levelled.append((1 + (kind == "digit") if side == "R" else 2 * (base == "R"), word))
    for level in (2, 1):
        groups = groupby(levelled, lambda run: run[0] >= level)  # noqa: B023
        levelled = [run for deep, group in groups for run in list(group)[:: -1 if deep else 1]]
    return [(word, level == 1) for level, word in levelled]


@lru_cache(maxsize=256)
def _face_for(text: str, fonts: tuple[Path, ...]) -> hb.Face | None:
    """The first of the fonts that has an outline for each letter."""
    letters = {ord(letter) for letter in text if unicodedata.category(letter)[0] not in "CZ" and letter != "\ufe0f"}
    for path in fonts:
        font = hb.Font(face := _face(path))
        if all(glyph and _has_outline(font, glyph) for glyph in map(font.get_nominal_glyph, letters)):
            return face
    return None


def _has_outline(font: hb.Font, glyph: int) -> bool:
    """Fonts of bitmaps, such as coloured emoji, have none."""
    raster = hb.RasterDraw()
    raster.scale_factor = (font.face.upem / 16,) * 2
    raster.draw_glyph(font, glyph)
    return any(raster.render().buffer)


def _face(path: Path) -> hb.Face:
    try:
        return hb.Face(hb.Blob.from_file_path(path))
    except hb.HarfBuzzError:  # unreadable, so it has no letters
        return hb.Face()


@cache
def _system_fonts() -> tuple[Path, ...]:
    """Plain sans-serif ones first. The last resort of macOS has a box for every letter."""
    paths = (path for folder in _font_folders() for path in folder.rglob("*.[otOT][tT][fcFC]"))
    names = {path: path.stem.lower() for path in paths if "lastresort" not in path.stem.lower()}
    ranked = sorted((bool(_STYLED.search(name)), not _PLAIN.search(name), path) for path, name in names.items())
    return tuple(path for *_, path in ranked)


def _font_folders() -> Iterator[Path]:
    if sys.platform == "win32":
        folders = ["$WINDIR/Fonts", "$LOCALAPPDATA/Microsoft/Windows/Fonts"]
    elif sys.platform == "darwin":
        folders = ["/System/Library/Fonts", "/Library/Fonts", "$HOME/Library/Fonts"]
    else:
        folders = ["/usr/share/fonts", "/usr/local/share/fonts", "$HOME/.local/share/fonts", "$HOME/.fonts"]
    return (Path(os.path.expandvars(folder)) for folder in folders)
