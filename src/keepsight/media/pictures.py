"""From a decoded frame to the RGB picture that a player shows."""

from collections.abc import Callable
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from keepsight.arrays import Array, Image
from keepsight.media.levels import Levels, choose_levels
from keepsight.media.tones import HDR_TRANSFERS, WIDE_PRIMARIES, to_standard

# The colour matrices that FFmpeg's scaler accepts, by their numbers in ITU-T H.273. 2 is "unspecified".
_CONVERTIBLE = (0, 1, 2, 4, 5, 6, 7, 9)
_UNSPECIFIED = 2


class _Orientation(NamedTuple):
    transposed: bool = False
    mirrored: bool = False
    upturned: bool = False

    def shown(self, image: Image) -> Image:
        if self.transposed:
            image = cv2.transpose(image)
        if self.mirrored:
            image = cv2.flip(image, 1)
        return cv2.flip(image, 0) if self.upturned else image


class PictureConverter:
    """Converts the frames of one stream, in order."""

    def __init__(self, spread: Callable[[], list[av.VideoFrame]] = list) -> None:
        """`spread` gives frames from all over the stream, if it can be read twice. Deep samples need them."""
        self._reformatter, self._spread = VideoReformatter(), spread
        self._levels: Levels | None = None
        self.orientation = _Orientation()

    def note_orientation(self, frame: av.VideoFrame) -> None:
        """Some codecs state the display matrix on one frame only, so every frame must pass through here."""
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            (a, b, _), (c, d, _), _ = np.frombuffer(matrix, np.int32).reshape(3, 3).tolist()
            transposed = abs(b) > abs(a)
            self.orientation = _Orientation(transposed, *((c < 0, b < 0) if transposed else (a < 0, d < 0)))

    def convert(self, frame: av.VideoFrame) -> Image:
        if (samples := _deep_samples(frame)) is None:
            image = _as_rgb(frame, self._reformatter)
        else:
            if self._levels is None:
                spread = map(_deep_samples, self._spread() or [frame])
                self._levels = choose_levels(each for each in spread if each is not None)
            image = self._levels.shown(samples)
        return np.ascontiguousarray(self.orientation.shown(image))


def _deep_samples(frame: av.VideoFrame) -> Array | None:
    """What a measuring camera writes: grey of over 8 bits, or RGB of over 12 that states no transfer function."""
    kind = frame.format
    if kind.name.startswith(("gray", "ya")) and kind.components[0].bits > 8:
        return frame.to_ndarray(format="grayf32le" if "f" in kind.name else "gray16le")
    if kind.is_rgb and kind.components[0].bits > 12 and frame.color_trc == _UNSPECIFIED:
        return frame.to_ndarray(format="rgb48le")
    return None


def _matrix(frame: av.VideoFrame) -> Colorspace | None:
    """The colour matrix to assume, where the frame's own will not do. Players take untagged HD for BT.709."""
    is_untagged_hd = frame.colorspace == _UNSPECIFIED and (frame.width >= 1280 or frame.height > 576)
    return Colorspace.ITU709 if is_untagged_hd or frame.colorspace not in _CONVERTIBLE else None


def _as_rgb(frame: av.VideoFrame, reformatter: VideoReformatter) -> Image:
    matrix = _matrix(frame)
    is_standard = frame.color_trc not in HDR_TRANSFERS and frame.color_primaries not in WIDE_PRIMARIES
    depth = "rgb24" if is_standard else "rgb48le"
    rgb = reformatter.reformat(frame, format=depth, src_colorspace=matrix, dst_colorspace=matrix, threads=1)
    if not is_standard:
        return to_standard(rgb.to_ndarray(), frame.color_trc, frame.color_primaries)
    return rgb.to_ndarray().copy() if rgb is frame else rgb.to_ndarray()  # the decoder builds later frames on its own
