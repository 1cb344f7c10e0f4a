"""The whole `keepsight batch` command with 2 workers against 1, on eight videos.

    python benchmarks/batch.py [FOLDER] [options for keepsight batch]

FOLDER has NAME.mp4 beside NAME.txt, whose first row is the box; its first eight videos of at most 400 frames are used.
Without it, eight clips of 1280x720 are generated.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from keepsight.datasets.files import read_truth
from keepsight.media.synthetic import SyntheticClip

VIDEOS, MOST_FRAMES, GENERATED_FRAMES = 8, 400, 240


def found_jobs(folder: Path) -> list[tuple[Path, tuple[float, ...], int]]:
    truths = {video: read_truth(video.with_suffix(".txt"))[0] for video in sorted(folder.absolute().glob("*.mp4"))}
    return [(video, tuple(rows[0]), len(rows)) for video, rows in truths.items() if len(rows) <= MOST_FRAMES][:VIDEOS]


def generated_jobs(folder: Path) -> list[tuple[Path, tuple[float, ...], int]]:
    clip, videos = SyntheticClip(GENERATED_FRAMES, 1280, 720), [folder / f"{number}.mp4" for number in range(VIDEOS)]
    clip.write(videos[0])
    for video in videos[1:]:
        video.write_bytes(videos[0].read_bytes())
    return [(video, clip.box(0), len(clip)) for video in videos]


def main() -> None:
    options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        folder, seconds = Path(name), {}
        jobs = found_jobs(Path(options.pop(0))) if options and Path(options[0]).is_dir() else generated_jobs(folder)
        (table := folder / "jobs.csv").write_text("".join(f'"{v}",{",".join(map(str, box))}\n' for v, box, _ in jobs))
        for workers in (2, 1):  # in this order, a cold start counts against the gain
            command = ["-m", "keepsight", "batch", table, "-o", folder / str(workers), "--workers", str(workers)]
            began = time.perf_counter()
            ran = subprocess.run([sys.executable, *command, *options], capture_output=True, text=True)
            seconds[workers] = time.perf_counter() - began
            if ran.returncode:
                raise SystemExit(ran.stderr)
    print(f"{len(jobs)} videos, {sum(frames for *_, frames in jobs)} frames")
    print(f"1 worker: {seconds[1]:.1f} s; 2 workers: {seconds[2]:.1f} s; {seconds[1] / seconds[2]:.2f} times as fast")


if __name__ == "__main__":
    main()
