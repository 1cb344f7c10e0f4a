"""The results of a race as text."""

from collections.abc import Sequence

import numpy as np

from keepsight.formats.tables import aligned
from keepsight.methods.registry import BASELINE_TRACKER
from keepsight.timing.race import Timing
from keepsight.timing.stages import Stages

LEGEND = (
    "Times are ms a frame, as median/95th percentile. MB is the process's peak. The last two columns say how many times"
    "\nfaster the tracker's median is than in eager PyTorch float32, and than CSRT's."
)


def format_table(timings: Sequence[Timing]) -> str:
    rows = [["name", "runs on", *Stages._fields, "MB", "x eager", "x CSRT"]]
    yardstick = next((timing for timing in timings if timing.contestant.name == BASELINE_TRACKER), None)
    eager = {timing.contestant[:2]: timing for timing in timings if _is_eager(timing.description)}
    for timing in timings:
        middle, high = 1000 * np.percentile(timing.frames, (50, 95), axis=0)
        times = [f"{usual:.1f}/{slow:.1f}" if slow else "-" for usual, slow in zip(middle, high, strict=True)]
        baselines = eager.get(timing.contestant[:2]), yardstick
        ratios = [f"{_median(baseline) / _median(timing):.2f}" if baseline else "-" for baseline in baselines]
        memory = f"{timing.memory / 1e6:.0f}" if timing.memory else "-"
        default = " (default)" if timing.description and timing.contestant[3:] == (None, None) else ""
        rows.append([timing.contestant.name, (timing.description or "opencv cpu") + default, *times, memory, *ratios])
    return aligned(rows, left=2)


def _is_eager(description: str) -> bool:
    return description.startswith("torch ") and description.endswith(" float32")


def _median(timing: Timing) -> float:
    return float(np.median([stages.tracker for stages in timing.frames]))
