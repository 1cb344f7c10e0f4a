"""A picture of a measurement: the paths on a frame, and speed over time."""

from collections.abc import Sequence
from typing import IO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from keepsight.arrays import Image
from keepsight.measuring.motion import Motion
from keepsight.measuring.planes import Plane


def save_plot(file: IO[bytes], kind: str, motions: Sequence[Motion], plane: Plane, image: Image | None) -> None:
    """`kind` is png, pdf or svg. Without an `image`, the paths are drawn in the plane's own unit."""
    with matplotlib.rc_context({"text.parse_math": False}):  # a label may hold a dollar sign
        figure = Figure(figsize=(12, 4.5), layout="constrained")
        paths, speeds = figure.subplots(1, 2)
        _draw_paths(paths, motions, plane, image)
        lines = [speeds.plot(motion.times, motion.speeds)[0] for motion in motions]
        speeds.set(xlabel="time (s)", ylabel=f"speed ({plane.unit}/s)", title="Speed")
        speeds.set_ylim(0, 1.08 * speeds.get_ylim()[1])
        speeds.grid(color="0.9")
        speeds.legend(lines, [motion.label for motion in motions], frameon=False)
        figure.savefig(file, format=kind, dpi=150)


def _draw_paths(axes: Axes, motions: Sequence[Motion], plane: Plane, image: Image | None) -> None:
    halo = [withStroke(linewidth=3.5, foreground="white")]
    for motion in motions:
        points = motion.positions if image is None else motion.pixels
        first = np.flatnonzero(~np.isnan(points[:, 0]))[:1].tolist()
        axes.plot(*points.T, marker="o", markevery=first, path_effects=halo)
    unit = plane.unit if image is None else "px"
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})", title="Path, from the dot", aspect="equal")
    if image is not None:
        height, width = image.shape[:2]
        if plane.marks is not None:
            axes.plot(*plane.marks.T, "k+", markersize=10, path_effects=halo)
        axes.imshow(image, extent=(0, width, height, 0))
        axes.set(xlim=(0, width), ylim=(height, 0))
    else:
        axes.set_adjustable("datalim")
        if plane.marks is None:
            axes.invert_yaxis()
