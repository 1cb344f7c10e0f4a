"""DAVIS: region similarity J and boundary accuracy F of masks, from the first frame's annotation."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from keepsight.arrays import Floats, Mask
from keepsight.datasets import Sequence
from keepsight.datasets.davis import MaskFiles
from keepsight.datasets.sequence import loose_name
from keepsight.errors import InputError
from keepsight.evaluation.follower import Follower
from keepsight.evaluation.protocols.base import Curve, Files, Protocol, Tally, ratio, share_above
from keepsight.evaluation.protocols.result_names import find_result
from keepsight.geometry.masks import mask_box, mask_iou
from keepsight.geometry.regions import NO_BOX

TOLERANCE = 0.008  # of the frame's diagonal
THRESHOLDS = np.linspace(0, 1, 21)


def boundary_f(found: Mask, truth: Mask) -> float:
    """The F-measure of boundary pixels, matched within the tolerance."""
    radius = math.ceil(TOLERANCE * math.hypot(*truth.shape))
    offsets = np.arange(-radius, radius + 1)
    disk = (offsets[:, None] ** 2 + offsets**2 <= radius**2).astype(np.uint8)
    a, b = _boundary(found), _boundary(truth)
    if not (a.any() and b.any()):
        return float(a.any() == b.any())
    precision, recall = (cv2.dilate(other.view(np.uint8), disk)[edge].mean() for edge, other in ((a, b), (b, a)))
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def _boundary(mask: Mask) -> Mask:
    """Pixels that differ from their neighbour to the right, below, or diagonally between."""
    padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
    return np.asarray((mask ^ padded[:-1, 1:]) | (mask ^ padded[1:, :-1]) | (mask ^ padded[1:, 1:]))


class Davis(Protocol):
    """The first and last frames are not scored."""

    name, toolkit, headline = "davis", "vos-benchmark", "jf"
    needs_masks = True

    def check(self, sequence: Sequence) -> None:
        if sequence.masks is None:
            raise InputError(f"{sequence.name}: {self.name} needs true masks, and {sequence.source} has only boxes")
        if not sequence.visible[0] or len(sequence) < 3:
            raise InputError(f"{sequence.name}: {self.name} needs three frames, with the target in the first")

    def run(self, follower: Follower, sequence: Sequence) -> Files:
        files = {}
        for index, result in enumerate(follower.follow(sequence, range(len(sequence)))):
            assert result.mask is not None
            files[f"{sequence.name}/{index:05d}.png"] = cv2.imencode(".png", result.mask * np.uint8(255))[1].tobytes()
        return files

    def tally(self, sequence: Sequence, folder: Path) -> Tally:
        assert sequence.masks is not None
        scores = []
        for index, found in _read(sequence, folder):
            truth = sequence.masks[index]
            if found.shape != truth.shape:
                raise InputError(
                    f"{sequence.name}: the mask for frame {index} in {folder} is {found.shape[1]}x{found.shape[0]}, "
                    f"but the truth is {truth.shape[1]}x{truth.shape[0]}"
                )
            scores.append((mask_iou(found, truth), boundary_f(found, truth)))
        j, f = np.transpose(scores)
        return {"j": j.mean(), "f": f.mean(), "above": share_above(j, THRESHOLDS), "objects": 1.0}

    def worst(self, sequence: Sequence) -> Tally:
        return {"j": 0.0, "f": 0.0, "above": np.zeros(len(THRESHOLDS)), "objects": 1.0}

    def measures(self, total: Tally) -> dict[str, float]:
        j, f = (ratio(total[key], total["objects"]) for key in "jf")
        return {"jf": (j + f) / 2, "j": j, "f": f}

    def curves(self, total: Tally) -> dict[str, Curve]:
        shares = np.divide(total["above"], total["objects"])
        return {"success": Curve("mask overlap threshold", "share of frames", THRESHOLDS, shares, "j")}

    def first_run(self, sequence: Sequence, folder: Path) -> Floats:
        found = [mask_box(mask) or NO_BOX for _, mask in _read(sequence, folder)]
        return np.array([sequence.boxes[0], *found, sequence.boxes[-1]])


def _read(sequence: Sequence, folder: Path) -> Iterator[tuple[int, Mask]]:
    """The scored frames' masks, from the object's own folder or from its video's, where objects are numbered."""
    label = sequence.masks.label if isinstance(sequence.masks, MaskFiles) else None
    shared = [] if label is None else [folder / sequence.source.name]
    place = find_result(sequence, folder / sequence.name, *shared)
    scored = range(1, len(sequence) - 1)
    files = [find_result(sequence, place / f"{index:05d}.png") for index in scored]
    masks = MaskFiles(files, label if loose_name(place.name) == loose_name(sequence.source.name) else None)
    return ((index, masks[index - 1]) for index in scored)
