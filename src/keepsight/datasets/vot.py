"""Reading a sequence of the VOT challenges: 2018 to 2022, and long-term."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from keepsight.arrays import Mask
from keepsight.datasets.files import frames_in, read_flags, true_boxes
from keepsight.datasets.frames import Frames, ImageFrames
from keepsight.datasets.sequence import Sequence
from keepsight.errors import InputError
from keepsight.formats.annotation_text import read_lines
from keepsight.formats.vot_rows import read_vot_truth
from keepsight.geometry.regions import Region, RunLengthMask


@dataclass(frozen=True)
class _StoredMasks:
    regions: list[Region]
    frames: Frames

    def __getitem__(self, index: int) -> Mask:
        height, width = _shape(self.frames)
        region = self.regions[index]
        return region.decode(width, height) if isinstance(region, RunLengthMask) else np.zeros((height, width), bool)


def vot_sequence(folder: Path) -> Sequence:
    file, anchors = folder / "groundtruth.txt", folder / "anchor.value"
    regions = read_vot_truth(file)
    facts = _facts(folder / "sequence")
    if "channels.color" in facts:
        frames: Frames = ImageFrames((folder / facts["channels.color"]).parent)
    else:
        frames = frames_in(folder)
    size = None
    if "width" in facts and "height" in facts:
        if not (facts["width"].isdecimal() and facts["height"].isdecimal()):
            raise InputError(f"{folder / 'sequence'}: width and height must be whole numbers")
        size = int(facts["width"]), int(facts["height"])
    has_masks = any(isinstance(region, RunLengthMask) for region in regions)
    return Sequence(
        folder.name,
        file,
        frames,
        true_boxes(regions),
        regions,
        masks=_StoredMasks(regions, frames) if has_masks else None,
        anchors=read_flags(anchors, len(regions)) if anchors.exists() else None,
        stated_size=size,
    )


def _facts(file: Path) -> dict[str, str]:
    pairs = (line.partition("=") for line in (read_lines(file) if file.exists() else []))
    return {key.strip(): value.strip() for key, _, value in pairs}


@cache
def _shape(frames: Frames) -> tuple[int, ...]:
    return frames[0].shape[:2]
