"""Peak memory of `keepsight track` on 720p, with an annotated video, after a tenth of the frames and all. Linux only.

python benchmarks/memory.py [--frames 20000] [options for keepsight track]
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import av

from keepsight.media.synthetic import SyntheticClip

LAP = 240  # frames after which the generated target is back where it began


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--frames", type=int, default=20_000)
    arguments, options = parser.parse_known_args()
    marks, peaks = (arguments.frames // 10, arguments.frames), {}
    clip = SyntheticClip(LAP, 1280, 720)
    with tempfile.TemporaryDirectory() as folder:
        clip.write(lap := Path(folder, "lap.mp4"))
        write_repeated(lap, path := Path(folder, "clip.mp4"), arguments.frames // LAP + 2)
        command = [sys.executable, "-m", "keepsight", "track", str(path), "--box", ",".join(map(str, clip.box(0)))]
        # The run goes a little past the last mark, so that it is still there to be measured.
        command += ["--end", str(arguments.frames + 30), "--video", str(Path(folder, "tracked.mp4")), *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            for line in run.stdout or ():
                if (frame := line.partition(",")[0]).isdecimal() and int(frame) in marks:
                    peaks[int(frame)] = peak_megabytes(run.pid)
    if run.returncode:
        raise SystemExit(run.returncode)
    for frame, peak in peaks.items():
        print(f"peak after {frame} frames: {peak:.0f} MB")
    print(f"ratio: {peaks[marks[1]] / peaks[marks[0]]:.3f}")


if __name__ == "__main__":
    main()
