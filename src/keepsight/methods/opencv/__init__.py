"""OpenCV's classical trackers, as baselines."""

from keepsight.methods.entry import Entry
from keepsight.methods.opencv.config import OpencvConfig

TRACKERS = [
    Entry("opencv-csrt", "OpenCV's CSRT, a baseline", OpencvConfig("CSRT"), "keepsight.methods.opencv.method:Opencv"),
    Entry("opencv-kcf", "OpenCV's KCF, a baseline", OpencvConfig("KCF"), "keepsight.methods.opencv.method:Opencv"),
]
