"""Each feature through the interface that users call, at a usual size and at ten times that.

python benchmarks/features.py [track masks targets render exports measure page score eval finetune] [--cpu]

A command's time includes its start. --seed draws another 720p clip. A growth above 10 is faster than the input's.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import page
from memory import LAP, write_repeated

import keepsight
from keepsight.formats.exports import FORMATS
from keepsight.formats.track_csv import TrackRow, TrackWriter
from keepsight.media.footage import Footage
from keepsight.media.synthetic import SyntheticClip
from keepsight.ui.editor import Editor
from keepsight.ui.exports import Exporter
from keepsight.ui.pictures import Pictures
from keepsight.ui.server import create_app

FRAMES = 100  # of a usual video
TARGETS, CROWD_FRAMES = 4, 30
ROWS = 3000  # frames of a usual saved track, and of a usual result file
SEQUENCES = 20  # of a usual set of results
STEPS = 5  # of fine-tuning, whose number does not grow with the footage
Timings = Iterator[tuple[str, float]]


def cpu_clock() -> float:
    """Of this process and of the commands that it has run."""
    return time.process_time() + sum(os.times()[2:4])


def run_command(*arguments: object) -> None:
    run = subprocess.run([sys.executable, "-m", "keepsight", *map(str, arguments)], capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(run.stderr)


class Features:
    """Each public method times one feature on inputs that are `scale` times the usual size."""

    def __init__(self, clip: SyntheticClip, video: Path, folder: Path, scale: int, clock: Callable[[], float]) -> None:
        self._clip, self._video, self._folder, self._scale = clip, video, folder, scale
        self._end, self._boxes = scale * FRAMES - 1, clip.boxes
        self._clock = clock

    def track(self) -> Timings:
        yield f"command, {FRAMES} frames", self._track("--end", self._end)
        yield f"Python, {FRAMES} frames", self._track_in_python()

    def masks(self) -> Timings:
        yield f"command, {FRAMES // 2} frames", self._track("--end", self._end // 2, "--masks", self._folder / "masks")
        yield f"Python, {FRAMES // 2} frames", self._track_in_python(end=self._end // 2, masks=True)

    def targets(self) -> Timings:
        boxes = np.random.default_rng(0).uniform((0, 0, 30, 30), (1160, 600, 120, 120), (self._scale * TARGETS - 1, 4))
        others = [f"--box={','.join(map(str, box))}" for box in boxes]
        yield f"command, {TARGETS} in {CROWD_FRAMES} frames", self._track("--end", CROWD_FRAMES - 1, *others)

    def render(self) -> Timings:
        track = self._saved_track(self._end + 1, targets=1)
        for name, options in {"drawn": [], "blurred and cropped": ["--blur", "--crop"]}.items():
            output = "--end", self._end, "-o", self._folder / f"{name}.mp4"
            yield f"command, {name}, {FRAMES} frames", self._command("render", self._video, track, *options, *output)

    def exports(self) -> Timings:
        page.write_video(video := self._folder / "tiny.mp4", self._scale * ROWS)
        track = self._saved_track(self._scale * ROWS, targets=2, size=(32, 32))
        for name in (name for name in FORMATS if name != "keyframes"):  # only the page has those
            options = "--to", name, "--source", video, "-o", self._folder / f"{name}.zip"
            yield f"command, {name}, {ROWS} frames", self._command("convert", track, *options)

    def measure(self) -> Timings:
        track = self._saved_track(self._scale * ROWS, targets=2)
        yield f"command, {ROWS} frames", self._command("measure", track, "--scale", "250px=1m")

    def page(self) -> Timings:
        for name, taken in page.measure(self._folder / "page.mp4", self._scale * ROWS, 2).items():
            yield f"{name}, {ROWS} frames (CPU)", taken
        footage = Footage(self._video)
        with (
            closing(Editor(footage, self._folder / "scrolled.keepsight", keepsight.create)) as editor,
            closing(Exporter(footage, editor.storage)) as exporter,
        ):

            def show(frames: range) -> None:
                client = create_app(editor, Pictures(footage), exporter, "secret").test_client()  # holds no picture yet
                for frame in frames:
                    assert client.get(f"/secret/api/frames/{frame}/picture").status_code == 200

            for name, step in {"forwards": 1, "backwards": -1}.items():
                frames = range(self._end // 4 + 1)[::step]
                yield f"scrolling {name}, {FRAMES // 4} pictures", self._seconds(partial(show, frames))

    def score(self) -> Timings:
        rng, truth = np.random.default_rng(0), np.resize(self._boxes, (ROWS, 4))
        for name, boxes in {"truth": truth, "results": truth + rng.normal(0, 5, truth.shape)}.items():
            (folder := self._folder / name).mkdir()
            np.savetxt(folder / "0.txt", boxes, "%.2f", ",")
            for number in range(1, self._scale * SEQUENCES):
                shutil.copy(folder / "0.txt", folder / f"{number}.txt")
        taken = self._command("score", self._folder / "results", "--truth", self._folder / "truth", "--protocol", "otb")
        yield f"command, {SEQUENCES} sequences", taken

    def eval(self) -> Timings:
        yield f"command, {LAP} frames", self._command("eval", self._dataset(), "--results", self._folder / "evaluated")

    def finetune(self) -> Timings:
        taken = self._command("finetune", self._dataset(), "--steps", STEPS, "--output", self._folder / "run")
        yield f"command, {LAP} frames, {STEPS} steps", taken

    def _seconds(self, action: Callable[[], object]) -> float:
        began = self._clock()
        action()
        return self._clock() - began

    def _command(self, *arguments: object) -> float:
        return self._seconds(partial(run_command, *arguments))

    def _track(self, *options: object) -> float:
        return self._command("track", self._video, f"--box={','.join(map(str, self._boxes[0]))}", *options)

    def _track_in_python(self, end: int | None = None, masks: bool = False) -> float:
        return self._seconds(
            lambda: deque(keepsight.track(self._video, self._boxes[0], end=end or self._end, masks=masks), 0)
        )

    def _saved_track(self, frames: int, targets: int, size: tuple[int, int] = (1280, 720)) -> Path:
        """Each target is lost once in every 100 frames."""
        boxes = self._boxes * np.tile(np.divide(size, (self._clip.width, self._clip.height)), 2)
        with (path := self._folder / "saved.csv").open("wb") as file:
            TrackWriter(file).write(
                TrackRow(frame, frame / 30, str(target), keepsight.Box(*boxes[frame % LAP]), 0.7, frame % 100 != 30)
                for frame in range(frames)
                for target in range(1, targets + 1)
            )
        return path

    def _dataset(self) -> Path:
        (folder := self._folder / "dataset").mkdir(exist_ok=True)
        write_repeated(self._video.with_stem("lap"), folder / "clip.mp4", self._scale)
        np.savetxt(folder / "clip.txt", np.tile(self._boxes, (self._scale, 1)), "%.2f", ",")
        return folder


def main() -> None:
    names = [name for name in vars(Features) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help="Default: all.")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--cpu", action="store_true", help="Count CPU time, as on a busy machine. Not on Windows.")
    arguments = parser.parse_args()
    if unknown := set(arguments.features) - {*names}:
        parser.error(f"{unknown.pop()} is not one of {', '.join(names)}")
    clip = SyntheticClip(LAP, 1280, 720, arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"KEEPSIGHT_CACHE": folder, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        clip.write(lap := Path(folder, "lap.mp4"))
        write_repeated(lap, video := Path(folder, "clip.mp4"), 10 * FRAMES // LAP + 1)
        run_command("track", video, "--box", "9,9,99,99", "--end", 1, "--rotated")  # fills the cache
        clock = cpu_clock if arguments.cpu else time.perf_counter
        sizes = [Features(clip, video, Path(tempfile.mkdtemp(dir=folder)), scale, clock) for scale in (1, 10)]
        print(f"{'seconds':56}{'usual':>9}{'ten times':>11}{'growth':>8}")
        for name in arguments.features or names:
            for (what, usual), (_, large) in zip(*(getattr(size, name)() for size in sizes), strict=True):
                print(f"{f'{name}: {what}':56}{usual:9.3f}{large:11.3f}{large / usual:8.1f}", flush=True)


if __name__ == "__main__":
    main()
