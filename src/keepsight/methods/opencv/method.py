"""OpenCV's classical trackers, as baselines."""

from dataclasses import dataclass
from typing import NoReturn

import cv2

from keepsight.arrays import Image
from keepsight.errors import InputError, KeepsightError, MissingExtraError
from keepsight.geometry.boxes import Box
from keepsight.methods.base import Method, Result
from keepsight.methods.opencv.config import OpencvConfig


@dataclass
class OpencvState:
    tracker: cv2.Tracker
    box: Box

    def __getstate__(self) -> NoReturn:
        raise KeepsightError("OpenCV's trackers cannot be pickled in the middle of a track, as they hide their state")


class Opencv(Method[OpencvState]):
    """They give whole pixels and no confidence: the score is 1 when they report success and 0 when they do not."""

    def __init__(self, config: OpencvConfig) -> None:
        if not hasattr(cv2, f"Tracker{config.algorithm}"):
            build = "opencv-contrib-python" + "-headless" * (not cv2.currentUIFramework())
            raise MissingExtraError(
                f"this build of OpenCV has no {config.algorithm}; run: pip install --force-reinstall --no-deps {build}"
            )
        self.config = config

    def start(self, frame: Image, box: Box) -> OpencvState:
        tracker = getattr(cv2, f"Tracker{self.config.algorithm}").create()
        pixels = round(box.x), round(box.y), max(round(box.w), 1), max(round(box.h), 1)
        try:
            tracker.init(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), pixels)
        except cv2.error as error:
            raise InputError(f"OpenCV's {self.config.algorithm} cannot start from the box {pixels}") from error
        return OpencvState(tracker, box)

    def step(self, state: OpencvState, frame: Image) -> Result:
        found, box = state.tracker.update(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        if found:
            state.box = Box(*map(float, box))
        return Result(state.box, float(found), found)
