"""A tiny video in which the tracker "bright" goes wrong and can be corrected."""

import av
import numpy as np

from tests.support.videos import write_video

LENGTH, WIDTH, HEIGHT = 24, 96, 64
JUMP = 10  # the frame in which the upper square leaps out of the tracker's reach


def upper_box(frame):
    return (4 + 2 * frame + 24 * (frame >= JUMP), 8, 12, 12)


def lower_box(frame):
    return (70 - 2 * frame, 40, 10, 14)


def write_scene(path):
    """It is stored on its side and has an uneven rate, with frames that are decoded out of order."""
    frames = np.full((LENGTH, HEIGHT, WIDTH, 3), (20, 40, 70), np.uint8)
    for number, frame in enumerate(frames):
        for x, y, w, h in (upper_box(number), lower_box(number)):
            frame[y : y + h, x : x + w] = 255
    return write_video(
        path,
        np.ascontiguousarray(np.rot90(frames, -1, (1, 2))),
        times_ms=[50 * number + 30 * (number % 2) for number in range(LENGTH)],
        options={"g": "6", "bf": "2", "crf": "10"},
        prepare=lambda stream: stream.set_display_rotation(90),
    )


def write_leap(path):
    """With sound. A square at (12 + n, 20) leaps 5 px more in frame `JUMP`, where "bright" keeps its score."""
    frames = np.full((LENGTH, HEIGHT, WIDTH, 3), (20, 40, 70), np.uint8)
    for number, frame in enumerate(frames):
        left = 12 + number + 5 * (number >= JUMP)
        frame[20:32, left : left + 12] = 255
    with av.open(str(path), "w") as container:
        picture, sound = container.add_stream("libx264", 25, {"crf": "10"}), container.add_stream("aac", 8000)
        picture.codec_context.width, picture.codec_context.height = WIDTH, HEIGHT
        for frame in frames:
            container.mux(picture.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        tone = av.AudioFrame.from_ndarray(np.sin(np.arange(320 * LENGTH, dtype=np.float32))[None], "fltp", "mono")
        tone.sample_rate = 8000
        container.mux([*picture.encode(None), *sound.encode(tone), *sound.encode(None)])
    return path
