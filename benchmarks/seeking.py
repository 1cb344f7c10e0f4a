"""Jumping about in a long video as the page does, with a box in every frame: time and memory. Linux only.

python benchmarks/seeking.py [--minutes 30] [--height 720] [--jumps 100]
"""

import argparse
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import av
from memory import LAP, peak_megabytes, write_repeated

from keepsight import Box, create
from keepsight.formats.track_csv import TrackRow
from keepsight.media.footage import Footage
from keepsight.media.synthetic import SyntheticClip
from keepsight.ui.editor import Editor
from keepsight.ui.exports import Exporter
from keepsight.ui.pictures import Pictures
from keepsight.ui.server import create_app

RATE = 30


def write_long_video(path: Path, laps: int, height: int) -> None:
    """H.264 with B-frames and key frames far apart, as x264 writes by default, which is the hard case for seeking."""
    clip, lap = SyntheticClip(LAP, height * 16 // 9, height), path.with_stem("lap")
    with av.open(str(lap), "w") as video:
        stream = video.add_stream("libx264", RATE, {"preset": "superfast", "g": str(LAP), "sc_threshold": "0"})
        stream.width, stream.height = clip.width, clip.height
        for image in clip:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        video.mux(stream.encode(None))
    write_repeated(lap, path, laps)


def timed(action: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    action()
    return time.perf_counter() - clock, time.process_time() - cpu


def report(name: str, times: list[tuple[float, float]]) -> None:
    clock, cpu = (
        f"median {statistics.median(each):.3f} s, worst {max(each):.3f} s" for each in zip(*times, strict=True)
    )
    print(f"{name}: {clock} (CPU: {cpu})")


def measure(path: Path, jumps: int) -> None:
    report("opening", [timed(partial(Footage, path))])
    footage = Footage(path)
    print(f"{footage.length} frames of {footage.width}x{footage.height}")
    with closing(Editor(footage, path.with_suffix(".keepsight"), lambda masks: create(masks=masks))) as editor:
        target = editor.draw(None, 0, box := Box(10, 10, 50, 50))
        with editor.storage.writing() as work:
            for frame in range(1, footage.length):
                work.put(target, 0, TrackRow(frame, frame / RATE, "", box, 0.3 if frame % 500 < 50 else 0.9, True))
        client = create_app(editor, Pictures(footage), Exporter(footage, editor.storage), "secret").test_client()

        def get(*paths: str) -> None:
            for each in paths:
                assert client.get(f"/secret/api/{each}").status_code == 200

        times, peaks = [], []
        for frame in random.Random(0).sample(range(footage.length), jumps):
            times.append(timed(partial(get, f"frames/{frame}", f"frames/{frame}/picture")))
            peaks.append(peak_megabytes(os.getpid()))
        report("a jump", times)
        for name in ("state", f"timeline/0/{footage.length - 1}/600", "doubt/after/1000/1"):
            report(name.partition("/")[0], [timed(partial(get, name)) for _ in range(3)])
    early, late = peaks[jumps // 10], peaks[-1]
    print(f"peak memory: {early:.0f} MB after a tenth of the jumps, {late:.0f} MB after all; ratio {late / early:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--height", type=int, default=720)
    parser.add_argument("--jumps", type=int, default=100)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, laps = Path(folder, "long.mp4"), round(arguments.minutes * 60 * RATE / LAP)
        # In a process of its own, so that the encoder's memory is not counted.
        writer = multiprocessing.Process(target=write_long_video, args=(path, laps, arguments.height))
        writer.start()
        writer.join()
        measure(path, arguments.jumps)


if __name__ == "__main__":
    main()
