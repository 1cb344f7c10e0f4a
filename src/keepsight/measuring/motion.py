"""One target's position, speed and distance in each frame."""

import csv
import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Literal

import numpy as np

from keepsight.arrays import Array, Floats
from keepsight.errors import InputError
from keepsight.formats.spreadsheet import to_cell
from keepsight.formats.track_csv import TrackRow
from keepsight.measuring.planes import Plane
from keepsight.measuring.smoothing import default_window, smoothed

Point = Literal["centre", "bottom"]
COLUMNS = "frame", "time", "target", "x", "y", "speed", "distance"


@dataclass(frozen=True)
class Motion:
    """Lengths are in the plane's unit and times in seconds. All but `frames` and `times` is NaN where it was lost."""

    label: str
    window: float  # of the smoothing
    frames: Array  # (n,)
    times: Floats  # (n,)
    pixels: Floats  # (n, 2), the measured point as it was tracked
    positions: Floats  # (n, 2)
    speeds: Floats  # (n,)
    distances: Floats  # (n,), since it was first seen; a lost stretch counts as a straight line


def measure_motion(
    label: str, rows: Iterable[TrackRow], plane: Plane, point: Point, window: float | None, fps: float | None = None
) -> Motion:
    """`rows` are one target's, in the order of frames. `fps` overrides their times."""
    table = np.fromiter(((row.frame, row.time, row.state == "seen", *row.box) for row in rows), (float, 7))
    frames, times = table[:, 0].astype(int), table[:, 0] / fps if fps else table[:, 1]
    if len(stuck := frames[1:][np.diff(times) <= 0]):
        raise InputError(f"the time of {label!r} does not increase at frame {stuck[0]}; give the frame rate with --fps")
    pixels = table[:, 3:5] + table[:, 5:] * (0.5, 0.5 if point == "centre" else 1)
    pixels[table[:, 2] == 0] = np.nan
    window = default_window(times) if window is None else window
    positions, (speeds, distances) = plane.place(pixels), np.full((2, len(table)), np.nan)
    if len(seen := np.flatnonzero(~np.isnan(positions[:, 0]))):
        # A camera's dropped frames leave short holes in the frame numbers; a long one was not tracked.
        holes = (np.diff(frames[seen]) > 1) & (np.diff(times[seen]) > max(window, default_window(times)))
        for stretch in np.split(seen, np.flatnonzero((np.diff(seen) > 1) | holes) + 1):
            positions[stretch], velocities = smoothed(times[stretch], positions[stretch], window)
            speeds[stretch] = np.hypot(*velocities.T)
        distances[seen] = np.append(0, np.hypot(*np.diff(positions[seen], axis=0).T).cumsum())
    return Motion(label, window, frames, times, pixels, positions, speeds, distances)


def write_motions(file: IO[str], motions: Sequence[Motion], plane: Plane) -> None:
    """A CSV in the order of frames. Its decimals resolve a thousandth of a pixel, whatever the unit."""
    centre = np.zeros(2) if plane.marks is None else plane.marks.mean(0)
    pixel = np.linalg.norm(np.diff(plane.place(np.array([centre, centre + np.array([1, 0])])), axis=0))
    decimals = max(3, 3 - int(np.floor(np.log10(pixel))))
    table = csv.writer(file, lineterminator="\n")
    table.writerow(COLUMNS)
    table.writerows(heapq.merge(*(_rows(motion, decimals) for motion in motions), key=lambda row: row[0]))


def _rows(motion: Motion, decimals: int) -> Iterator[tuple[int, str, str, *tuple[str, ...]]]:
    label, values = to_cell(motion.label), np.column_stack([motion.positions, motion.speeds, motion.distances])
    for frame, time, numbers in zip(motion.frames.tolist(), motion.times.tolist(), values.tolist(), strict=True):
        yield frame, f"{time:.6f}", label, *("" if math.isnan(each) else f"{each:z.{decimals}f}" for each in numbers)
