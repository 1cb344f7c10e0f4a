"""Peak memory of `keepsight track` on 720p, with an annotated video: one target, and then 200. Linux only.

python benchmarks/memory.py [--frames 20000] [--crowd-frames 100] [options for keepsight track]

Each is measured after a tenth of its frames and after all. The very first run, which compiles the graphs, is apart.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np

from keepsight.media.synthetic import SyntheticClip

LAP = 240  # frames after which the generated target is back where it began
CROWD = 200


def write_repeated(lap: Path, path: Path, laps: int) -> None:
    """Copy the packets again and again, which is far quicker than drawing so many frames."""
    with av.open(str(lap)) as source, av.open(str(path), "w") as video:
        stream = video.add_stream_from_template(source.streams.video[0])
        length = source.streams.video[0].duration or 0
        for number in range(laps):
            source.seek(0)
            for packet in source.demux(video=0):
                if packet.pts is not None and packet.dts is not None:
                    packet.pts, packet.dts = packet.pts + number * length, packet.dts + number * length
                    packet.stream = stream
                    video.mux(packet)


def peak_megabytes(process: int) -> float:
    match = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process}/status").read_text())
    assert match is not None
    return int(match[1]) * 1024 / 1e6


def peaks(command: list[str], frames: int, cache: str) -> dict[int, float]:
    """The run is stopped after the last mark, so that it is still there to be measured."""
    found = {}
    environment = os.environ | {"KEEPSIGHT_CACHE": cache}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment) as run:
        for line in run.stdout or ():
            if (frame := line.partition(",")[0]).isdecimal() and int(frame) in (frames // 10, frames):
                found[int(frame)] = peak_megabytes(run.pid)
            if frames in found:
                run.kill()
                return found
        raise SystemExit(run.communicate()[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--frames", type=int, default=20_000)
    parser.add_argument("--crowd-frames", type=int, default=100)
    arguments, options = parser.parse_known_args()
    clip = SyntheticClip(LAP, 1280, 720)
    crowd = np.random.default_rng(0).uniform((0, 0, 30, 30), (1160, 600, 120, 120), (CROWD - 1, 4)).tolist()
    runs = {
        "one target, first run": ([], min(100, arguments.frames)),
        "one target": ([], arguments.frames),
        f"{CROWD} targets": (crowd, arguments.crowd_frames),
    }
    with tempfile.TemporaryDirectory() as folder:
        clip.write(lap := Path(folder, "lap.mp4"))
        laps = max(arguments.frames, arguments.crowd_frames) // LAP + 2
        write_repeated(lap, path := Path(folder, "clip.mp4"), laps)
        for name, (others, frames) in runs.items():
            boxes = [f"--box={','.join(map(str, box))}" for box in (clip.box(0), *others)]
            track = ["track", str(path), *boxes, "--video", str(Path(folder, f"{name}.mp4")), *options]
            found = peaks([sys.executable, "-m", "keepsight", *track], frames, folder)
            marks = ", ".join(f"{peak:.0f} MB after {frame} frames" for frame, peak in found.items())
            print(f"{name}: {marks}; ratio {found[frames] / found[frames // 10]:.3f}", flush=True)


if __name__ == "__main__":
    main()
