"""Time from the command to its first tracked frame, beside the time that Python needs to import the dependencies.

python benchmarks/startup.py [options for keepsight track]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from keepsight.media.synthetic import SyntheticClip

RUNS = 5


def seconds_until_line(arguments: list[str], start: str) -> float:
    """How long Python takes, with these arguments, to print a line that begins with `start`."""
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        assert run.stdout is not None
        found = any(line.startswith(start) for line in run.stdout)
        seconds = time.perf_counter() - began
        _, errors = run.communicate()
    if not found:
        raise SystemExit(errors)
    return seconds


def main() -> None:
    clip = SyntheticClip(3, 1280, 720)
    with tempfile.TemporaryDirectory() as folder:
        clip.write(path := Path(folder, "clip.mp4"))
        track = ["-m", "keepsight", "track", str(path), "--box", ",".join(map(str, clip.box(0))), *sys.argv[1:]]
        imports = ["-u", "-c", "import av, cv2, numpy; print('ready')"]
        # Frame 0 only repeats the given box, so frame 1 is the first that is tracked.
        runs = [(seconds_until_line(track, "1,"), seconds_until_line(imports, "ready")) for _ in range(RUNS)]
    command, baseline = map(statistics.median, zip(*runs, strict=True))
    print(f"first tracked frame: {command:.2f} s (median of {RUNS}; the first run took {runs[0][0]:.2f} s)")
    print(f"importing NumPy, OpenCV and PyAV: {baseline:.2f} s; ratio {command / baseline:.1f}")


if __name__ == "__main__":
    main()
