"""Single-object visual tracking: a box in one frame in, its box in every later frame out."""

from keepsight import opencv
from keepsight.errors import InputError, KeepsightError
from keepsight.geometry.boxes import Box
from keepsight.loading import create
from keepsight.methods.base import Result
from keepsight.tracker import Tracker, update_all
from keepsight.tracks.api import FrameResult, track
from keepsight.tracks.drawing import draw

__all__ = [
    "Box",
    "FrameResult",
    "InputError",
    "KeepsightError",
    "Result",
    "Tracker",
    "create",
    "draw",
    "opencv",
    "track",
    "update_all",
]
