"""Frames as JPEGs for the page. The browser decodes no video, so the frame shown is the frame tracked."""

import threading
from dataclasses import replace

from keepsight.geometry.boxes import Box
from keepsight.media.footage import Footage
from keepsight.media.frames import NO_PICTURE, Frame
from keepsight.media.images import jpeg_bytes
from keepsight.tracks.drawing import close_up

CACHE_BYTES = 32 * 2**20
STEPS_BACK = 8, 48  # frames decoded at once for someone who steps backwards, at first and at most; each needs a seek
CROP_PIXELS = 192


class Pictures:
    def __init__(self, footage: Footage) -> None:
        self._footage, self._lock = footage.twin(), threading.Lock()
        self._cache: dict[int, bytes] = {}  # oldest first
        self._size = self._previous = self._steps_back = 0
        self._damaged: dict[int, Frame] = {}

    def jpeg(self, number: int) -> bytes:
        self._footage.check_frame(number)
        with self._lock:
            self._steps_back = self._steps_back + 1 if number == self._previous - 1 else 0
            if number not in self._cache:
                for frame in self._footage.read(range(max(number - self._run() + 1, 0), number + 1)):
                    self._keep(frame)
            self._previous = number
            return self._cache[number]

    def crop(self, number: int, box: Box) -> bytes:
        with self._lock:
            image = self._footage.frame(number).image
        return jpeg_bytes(close_up(image, box, CROP_PIXELS, (255, 255, 255)))

    def check_sound(self, number: int) -> None:
        """Refuse a frame that was shown as a placeholder, since no tracker could start there."""
        if frame := self._damaged.get(number):
            frame.check_sound()

    def offer(self, frame: Frame) -> None:
        """A frame that the page is about to ask for, and that a run has decoded already."""
        with self._lock:
            self._keep(frame)

    def close(self) -> None:
        with self._lock:
            self._footage.close()

    def _run(self) -> int:
        """How many frames to decode. It grows as someone goes on backwards, while they fit in half of the cache."""
        if not self._steps_back:
            return 1
        fitting = CACHE_BYTES * len(self._cache) // (2 * self._size + 1)
        return max(STEPS_BACK[0], min(self._steps_back, STEPS_BACK[1], fitting))

    def _keep(self, frame: Frame) -> None:
        if frame.damaged:
            self._damaged[frame.index] = replace(frame, image=NO_PICTURE)
        if frame.index not in self._cache:
            while self._size > CACHE_BYTES:
                self._size -= len(self._cache.pop(next(iter(self._cache))))
            self._cache[frame.index] = jpeg_bytes(frame.image)
            self._size += len(self._cache[frame.index])
