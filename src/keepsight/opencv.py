"""Our trackers behind OpenCV's interface, for programs that were written for `cv2.TrackerCSRT_create()`."""

from typing import Any

from numpy.typing import ArrayLike

from keepsight import loading
from keepsight.arrays import Image
from keepsight.tracker import Tracker

Rect = tuple[int, int, int, int]


class OpenCVTracker:
    """Takes BGR images, and gives boxes (x, y, w, h) in whole pixels."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker, self._score = tracker, 0.0

    def init(self, image: Image, boundingBox: ArrayLike) -> None:  # noqa: N803
        self._score = self.tracker.init(image, boundingBox).score

    def update(self, image: Image) -> tuple[bool, Rect]:
        """The box is cut to the image, so it can slice it. A lost target gives `(False, (0, 0, 0, 0))`."""
        result, (height, width) = self.tracker.update(image), image.shape[:2]
        self._score = result.score
        left, top, right, bottom = result.box.xyxy
        if not (result.visible and left < width and top < height and right > 0 and bottom > 0):
            return False, (0, 0, 0, 0)
        (x, w), (y, h) = _whole_pixels(left, right, width), _whole_pixels(top, bottom, height)
        return True, (x, y, w, h)

    def getTrackingScore(self) -> float:  # noqa: N802
        return float(self._score)


def create(name: str | None = None, **options: Any) -> OpenCVTracker:
    """Takes the arguments of `keepsight.create`."""
    return OpenCVTracker(loading.create(name, **{"color": "bgr", **options}))


def _whole_pixels(start: float, stop: float, limit: int) -> tuple[int, int]:
    """The first pixel and their number, which is at least 1."""
    first = min(max(round(start), 0), limit - 1)
    return first, max(min(round(stop), limit) - first, 1)
