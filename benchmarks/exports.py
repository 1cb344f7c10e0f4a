"""How far an export's outputs lie from those of eager PyTorch in float32, on every runtime and precision.

python benchmarks/exports.py EXPORT_FOLDER...

The error is the largest difference in any output, relative to that output's largest value if it is above 1.
"""

import sys
from pathlib import Path

import numpy as np

import keepsight
from keepsight.errors import KeepsightError
from keepsight.media.synthetic import SyntheticClip
from keepsight.runtime.choice import EXPORT_RUNTIMES, PRECISIONS

CLIP = SyntheticClip(2, 640, 480)
VARIANTS = [(runtime, precision) for runtime in EXPORT_RUNTIMES for precision in PRECISIONS[runtime]]


def first_search(folder: Path, runtime: str, precision: str) -> tuple[list[np.ndarray], keepsight.Box]:
    """The outputs of the first graph that a second frame goes through, and that frame's box."""
    tracker = keepsight.create(weights=folder, runtime=runtime, precision=precision)
    tracker.init(CLIP.image(0), CLIP.box(0))
    network, results = tracker.method.network, []

    def recorded(graph: str, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        results.append(network(graph, *inputs))
        return results[-1]

    tracker.method.network = recorded
    box = tracker.update(CLIP.image(1)).box
    return list(results[0]), box


def main() -> None:
    for folder in map(Path, sys.argv[1:]):
        exact, exact_box = first_search(folder, "torch", "float32")
        for runtime, precision in VARIANTS:
            try:
                outputs, box = first_search(folder, runtime, precision)
            except KeepsightError as error:
                print(f"{folder.name} {runtime} {precision}: skipped, as {error}")
                continue
            pairs = zip(outputs, exact, strict=True)
            worst = max(np.abs(ours - theirs).max() / max(1, np.abs(theirs).max()) for ours, theirs in pairs)
            shift = np.abs(np.subtract(box, exact_box)).max()
            print(f"{folder.name} {runtime} {precision}: error {worst:.1e}, box {shift:.2g} px")


if __name__ == "__main__":
    main()
