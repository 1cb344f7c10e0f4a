"""A program for OpenCV's CSRT, with one line changed.

python examples/opencv_drop_in.py clip.mp4 120,80,64,96
"""

import sys

import cv2

import keepsight

video = cv2.VideoCapture(sys.argv[1])
box = tuple(map(int, sys.argv[2].split(",")))

tracker = keepsight.opencv.create()  # was: cv2.TrackerCSRT_create()
tracker.init(video.read()[1], box)
while (image := video.read()[1]) is not None:
    found, box = tracker.update(image)
    print(box if found else "lost")
