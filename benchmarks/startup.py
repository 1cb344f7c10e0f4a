"""Time from the command to its first tracked frame, beside another version's and the import of the dependencies.

python benchmarks/startup.py [--against PYTHON_OR_SOURCE_FOLDER] [options for keepsight track]

Each version's first run starts with an empty cache. Python's bytecode is ready before it, as after an install.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from keepsight.media.synthetic import SyntheticClip

RUNS = 7


def seconds_until_line(command: list[str], start: str, environment: dict[str, str]) -> float:
    """How long the command takes to print a line that begins with `start`."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment) as run:
        assert run.stdout is not None
        found = any(line.startswith(start) for line in run.stdout)
        seconds = time.perf_counter() - began
        _, errors = run.communicate()
    if not found:
        raise SystemExit(errors)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--against", type=Path, help="Another install's Python, or a folder that holds keepsight/.")
    parser.add_argument("--runs", type=int, default=RUNS)
    arguments, options = parser.parse_known_args()
    clip, other = SyntheticClip(3, 1280, 720), arguments.against
    if other is not None and not (other.is_file() or (other / "keepsight").is_dir()):
        parser.error(f"{other} is no Python, and holds no keepsight folder")
    with tempfile.TemporaryDirectory() as folder:
        clip.write(path := Path(folder, "clip.mp4"))
        track = ["-m", "keepsight", "track", str(path), "--box", ",".join(map(str, clip.box(0)))]
        ours = os.environ | {"KEEPSIGHT_CACHE": folder, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        imports = [sys.executable, "-u", "-c", "import av, cv2, numpy; print('ready')"]
        # Frame 0 only repeats the given box, so frame 1 is the first that is tracked.
        jobs = {
            "this version": ([sys.executable, *track, *options], "1,", ours),
            "importing NumPy, OpenCV and PyAV": (imports, "ready", ours),
        }
        if other is not None:
            python, source = (sys.executable, str(other)) if other.is_dir() else (str(other), "")
            jobs[str(other)] = [python, *track], "1,", ours | {"PYTHONPATH": source}
        for command, start, environment in jobs.values():
            seconds_until_line(command, start, environment | {"KEEPSIGHT_CACHE": str(Path(folder, "other"))})
        first, *later = ([seconds_until_line(*job) for job in jobs.values()] for _ in range(1 + arguments.runs))
    medians = [statistics.median(times) for times in zip(*later, strict=True)]
    print(f"{'':36}{'first run':>12}{f'median of {len(later)}':>14}{'ours over it':>14}")
    for name, cold, warm in zip(jobs, first, medians, strict=True):
        print(f"{name:36}{cold:10.2f} s{warm:12.2f} s{medians[0] / warm:14.2f}")


if __name__ == "__main__":
    main()
