"""HDR and wide-gamut pictures as an ordinary screen shows them: standard range, in the colours of BT.709.

FFmpeg's scaler can do this too, but needs two seconds to prepare and is several times slower than these tables.
"""

from functools import cache

import cv2
import numpy as np

from keepsight.arrays import Array, Floats, Image

# Transfer functions and primaries go by their numbers in ITU-T H.273.
HDR_TRANSFERS = _PQ, _HLG = 16, 18
_BT709, _BT2020 = 1, 9
_D65 = 0.3127, 0.3290
_P3 = (0.680, 0.320), (0.265, 0.690), (0.150, 0.060)
_CHROMATICITIES = {  # of red, green and blue
    _BT709: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    _BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    11: _P3,  # the cinema's, whose white an eye adapts to
    12: _P3,  # Display P3
}
WIDE_PRIMARIES = _CHROMATICITIES.keys() - {_BT709}
_WHITE, _PEAK = 203, 1000  # cd/m2: paper white in HDR by ITU-R BT.2408, and the brightest that stays distinct
_KNEE = 0.5  # of paper white; brighter light is compressed, to make room for highlights
_GAMMA = 2.4  # of a screen, by ITU-R BT.1886
_STRIP_PIXELS = 1 << 15  # so that the steps in between stay in the processor's cache


def to_standard(samples: Array, transfer: int, primaries: int) -> Image:
    """`samples` are uint16 RGB (height, width, 3), converted from a video with these tags without regard to them."""
    image = np.empty(samples.shape, np.uint8)
    to_light, matrix, from_root = _tables(transfer, primaries)
    rows = max(_STRIP_PIXELS // samples.shape[1], 1)
    for top in range(0, len(image), rows):
        light = cv2.transform(cv2.LUT(samples[top : top + rows], to_light), matrix)
        # A square root spreads the dark levels out, so that a table of 256 can finish the gamma.
        root = cv2.sqrt(np.maximum(light, 0, out=light))
        image[top : top + rows] = cv2.LUT(cv2.convertScaleAbs(root), from_root)
    return image


@cache
def _tables(transfer: int, primaries: int) -> tuple[Array, Array, Array]:
    signal = np.linspace(0, 1, 2**16)
    light = _compressed(_luminance(signal, transfer) / _WHITE) if transfer in HDR_TRANSFERS else signal**_GAMMA
    source = _to_xyz(primaries if primaries in _CHROMATICITIES else _BT2020)
    matrix = np.linalg.solve(_to_xyz(_BT709), source)
    from_root = 255 * np.linspace(0, 1, 256) ** (2 / _GAMMA)
    return (255**2 * light).astype(np.float32), matrix, from_root.round().astype(np.uint8)


def _luminance(signal: Floats, transfer: int) -> Floats:
    """In cd/m2, by ITU-R BT.2100. HLG's system gamma is applied to each channel."""
    if transfer == _PQ:
        power = signal ** (32 / 2523)
        return 10000 * (np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return _PEAK * scene**1.2


def _compressed(light: Floats) -> Floats:
    """From multiples of paper white to 0 to 1: unchanged up to the knee, and then by Reinhard's curve."""
    over, most = np.maximum(light - _KNEE, 0) / (1 - _KNEE), (_PEAK / _WHITE - _KNEE) / (1 - _KNEE)
    return np.minimum(np.minimum(light, _KNEE) + (1 - _KNEE) * over * (1 + over / most**2) / (1 + over), 1)


def _to_xyz(primaries: int) -> Floats:
    x, y = np.transpose([*_CHROMATICITIES[primaries], _D65])
    points = np.array([x, y, 1 - x - y]) / y
    return points[:, :3] * np.linalg.solve(points[:, :3], points[:, 3])
