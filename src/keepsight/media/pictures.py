"""From a decoded frame to the RGB picture that a player shows."""

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from keepsight.arrays import Image

# The colour matrices that FFmpeg's scaler accepts, by their numbers in ITU-T H.273. 2 is "unspecified".
_CONVERTIBLE = (0, 1, 2, 4, 5, 6, 7, 9)


class PictureConverter:
    """Converts the frames of one stream, in order."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self.transposed = self._mirrored = self._upturned = False

    def note_orientation(self, frame: av.VideoFrame) -> None:
        """Some codecs state the display matrix on one frame only, so every frame must pass through here."""
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            (a, b, _), (c, d, _), _ = np.frombuffer(matrix, np.int32).reshape(3, 3).tolist()
            self.transposed = abs(b) > abs(a)
            self._mirrored, self._upturned = (c < 0, b < 0) if self.transposed else (a < 0, d < 0)

    def convert(self, frame: av.VideoFrame) -> Image:
        matrix = None if frame.colorspace in _CONVERTIBLE else Colorspace.ITU709
        rgb = self._reformatter.reformat(frame, format="rgb24", src_colorspace=matrix, dst_colorspace=matrix, threads=1)
        image: Image = rgb.to_ndarray()
        if rgb is frame:
            image = image.copy()  # the decoder builds later frames on this memory
        if self.transposed:
            image = cv2.transpose(image)
        if self._mirrored:
            image = cv2.flip(image, 1)
        if self._upturned:
            image = cv2.flip(image, 0)
        return np.ascontiguousarray(image)
