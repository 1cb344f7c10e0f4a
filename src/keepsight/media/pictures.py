"""From a decoded frame to the RGB picture that a player shows."""

from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from keepsight.arrays import Image

# The colour matrices that FFmpeg's scaler accepts, by their numbers in ITU-T H.273. 2 is "unspecified".
_CONVERTIBLE = (0, 1, 2, 4, 5, 6, 7, 9)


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

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self.orientation = _Orientation()

    def note_orientation(self, frame: av.VideoFrame) -> None:
        """Some codecs state the display matrix on one frame only, so every frame must pass through here."""
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            (a, b, _), (c, d, _), _ = np.frombuffer(matrix, np.int32).reshape(3, 3).tolist()
            transposed = abs(b) > abs(a)
            self.orientation = _Orientation(transposed, *((c < 0, b < 0) if transposed else (a < 0, d < 0)))

    def convert(self, frame: av.VideoFrame) -> Image:
        return np.ascontiguousarray(self.orientation.shown(_as_rgb(frame, self._reformatter)))


def _as_rgb(frame: av.VideoFrame, reformatter: VideoReformatter) -> Image:
    matrix = None if frame.colorspace in _CONVERTIBLE else Colorspace.ITU709
    rgb = reformatter.reformat(frame, format="rgb24", src_colorspace=matrix, dst_colorspace=matrix, threads=1)
    return rgb.to_ndarray().copy() if rgb is frame else rgb.to_ndarray()  # the decoder builds later frames on its own
