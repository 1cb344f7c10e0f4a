"""OpenCV's classical trackers, as baselines."""

from keepsight.methods.entry import Entry
from keepsight.methods.filters import COMPACT as COMPACT
from keepsight.methods.filters import KEY_MAP as KEY_MAP
from keepsight.methods.filters import on_drive as on_drive
from keepsight.methods.opencv.config import OpencvConfig
from keepsight.methods.templates import COMPACT_STREAMS as COMPACT_STREAMS
from keepsight.methods.templates import COMPACT_VIT as COMPACT_VIT
from keepsight.methods.templates import released as released

TRACKERS = [
    Entry("opencv-csrt", "OpenCV's CSRT, a baseline", OpencvConfig("CSRT"), "keepsight.methods.opencv.method:Opencv"),
    Entry("opencv-kcf", "OpenCV's KCF, a baseline", OpencvConfig("KCF"), "keepsight.methods.opencv.method:Opencv"),
]
