"""What the page asks its server for, and every export, on a track and on one ten times as large. CPU seconds.

python benchmarks/page.py [--frames 2000] [--grow frames|targets]

Each target has a keyframe, a loss and an absence in every 100 frames.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import av
import numpy as np

from keepsight import Box, create
from keepsight.formats.exports import FORMATS
from keepsight.formats.track_csv import TrackRow
from keepsight.media.footage import Footage
from keepsight.ui.editor import Editor
from keepsight.ui.exports import Exporter, Order
from keepsight.ui.pictures import Pictures
from keepsight.ui.server import create_app


def write_video(path: Path, length: int) -> None:
    """The pictures are tiny, since `seeking.py` times those."""
    with av.open(str(path), "w") as video:
        stream = video.add_stream("libx264", 30, {"preset": "ultrafast"})
        stream.codec_context.width = stream.codec_context.height = 32
        frame = av.VideoFrame.from_ndarray(np.zeros((48, 32), np.uint8), "yuv420p")
        for frame.pts in range(length):
            video.mux(stream.encode(frame))
        video.mux(stream.encode(None))


def fill(editor: Editor, targets: int) -> None:
    with editor.storage.writing() as work:
        for target in (work.add_target(f"target {number}") for number in range(targets)):
            for frame in range(editor.video.length):
                row = TrackRow(frame, frame / 30, "", Box(4, 4, 9, 9), 0.7, frame % 100 != 30)
                work.put(target, frame // 100 * 100, row)
                if frame % 100 == 50:
                    work.mark(target, range(frame, frame + 5), absent=True)


def seconds(action: Callable[[], object]) -> float:
    began = time.process_time()
    action()
    return time.process_time() - began


def measure(path: Path, length: int, targets: int) -> dict[str, float]:
    write_video(path, length)
    footage, work = Footage(path), path.with_suffix(".keepsight")
    with closing(Editor(footage, work, lambda masks: create(masks=masks))) as editor:
        fill(editor, targets)
    times = {"opening": seconds(lambda: Editor(Footage(path), work, create).close())}
    with closing(Editor(footage, work, create)) as editor, closing(Exporter(footage, editor.storage)) as exporter:
        client = create_app(editor, Pictures(footage), exporter, "secret").test_client()

        def get(address: str) -> None:
            assert client.get(f"/secret/api/{address}").status_code == 200

        def export(name: str) -> None:
            exporter.start(Order(name))
            exporter.latest.wait()
            assert exporter.latest.file, exporter.latest.problem

        get("setup")
        whole = f"0/{length - 1}"
        for address in ("state", "frames/7", f"timeline/{whole}/480", "doubt/after/7/1", f"sheet/1/{whole}"):
            times[address.partition("/")[0]] = min(seconds(partial(get, address)) for _ in range(3))
        for name in ("blurred", "yolo"):
            times[f"{name} preview"] = seconds(partial(get, f"exports/{name}/0"))
        times["an edit"] = seconds(partial(editor.remove_keyframe, 1, 100))
        return times | {f"{name} export": seconds(partial(export, name)) for name in FORMATS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=2000)
    parser.add_argument("--grow", choices=["frames", "targets"], default="frames")
    arguments = parser.parse_args()
    length, targets = (10 * arguments.frames, 2) if arguments.grow == "frames" else (arguments.frames, 20)
    with tempfile.TemporaryDirectory() as folder:
        small = measure(Path(folder, "small.mp4"), arguments.frames, 2)
        large = measure(Path(folder, "large.mp4"), length, targets)
    print(f"{'frames x targets':24}{f'{arguments.frames} x 2':>12}{f'{length} x {targets}':>12}{'ratio':>8}")
    for name, before in small.items():
        print(f"{name:24}{before:12.4f}{large[name]:12.4f}{large[name] / before:8.1f}")


if __name__ == "__main__":
    main()
