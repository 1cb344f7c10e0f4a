"""Drawing results: in a window if the installed OpenCV has windows, and the last frame into a file.

python examples/draw_results.py clip.mp4 120,80,64,96 last.png
"""

import sys

import cv2

import keepsight

video = cv2.VideoCapture(sys.argv[1])
tracker = keepsight.create(color="bgr")
image = video.read()[1]
result = tracker.init(image, tuple(map(float, sys.argv[2].split(","))))
while image is not None:
    drawn = keepsight.draw(image, {"target": result}, color="bgr")
    if cv2.currentUIFramework():
        cv2.imshow("keepsight", drawn)
        cv2.waitKey(1)
    if (image := video.read()[1]) is not None:
        result = tracker.update(image)
cv2.imwrite(sys.argv[3], drawn)
