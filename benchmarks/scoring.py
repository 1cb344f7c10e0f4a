"""How long `keepsight score` takes, beside the time that NumPy needs only to parse the same files.

python benchmarks/scoring.py RESULTS TRUTH, such as LaSOT's 280 result files and its toolkit's folder of annotations.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

RUNS = 3


def main(results: Path, truth: Path) -> None:
    command = [sys.executable, "-m", "keepsight", "score", str(results), "--truth", str(truth), "--json"]
    files = [*results.glob("*.txt"), *truth.glob("*.txt")]
    runs = []
    for _ in range(RUNS):
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        scored = time.perf_counter()
        rows = sum(len(np.loadtxt(file.read_text().replace(",", " ").splitlines(), ndmin=2)) for file in files)
        runs.append((scored - began, time.perf_counter() - scored))
    scoring, parsing = map(statistics.median, zip(*runs, strict=True))
    print(f"keepsight score, start included: {scoring:.2f} s (median of {RUNS})")
    print(f"parsing {rows} rows in {len(files)} files: {parsing:.2f} s; ratio {scoring / parsing:.1f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
