"""Reading the box benchmarks in their own layouts. VOT and DAVIS have a module each."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from keepsight.datasets.attributes import listed_attributes
from keepsight.datasets.files import BOX_SUFFIXES, box_files, files_with, read_flags, read_truth
from keepsight.datasets.frames import ImageFrames
from keepsight.datasets.ranges import OTB_RANGES, Ranges, uav123_ranges
from keepsight.datasets.sequence import Readers, Sequence
from keepsight.errors import InputError
from keepsight.formats.annotation_text import read_lines

LASOT_ATTRIBUTES = (
    "illumination variation",
    "partial occlusion",
    "deformation",
    "motion blur",
    "camera motion",
    "rotation",
    "background clutter",
    "viewpoint change",
    "scale variation",
    "full occlusion",
    "fast motion",
    "out of view",
    "low resolution",
    "aspect ratio change",
)


def otb_readers(folders: list[Path], ranges: Ranges) -> Readers:
    """A video with several targets gives Jogging.1 and Jogging.2. An empty file is no target."""
    readers = {}
    for folder in folders:
        files = box_files(folder)
        targets = [file for file in files if any(map(str.strip, read_lines(file)))] or files[:1]
        for file in targets:
            name = folder.name + (Path(file.stem).suffix if len(targets) > 1 else "")
            span = ranges.get(name) or ranges.get(folder.name) or OTB_RANGES.get(folder.name)
            readers[name] = partial(_otb, name, file, ImageFrames(folder / "img", span))
    return readers


def uav123_readers(annotations: Path, ranges: Ranges) -> Readers:
    """`annotations` is a folder such as anno/UAV123_10fps, whose frames are under data_seq/UAV123_10fps."""
    videos = annotations.parents[1] / "data_seq" / annotations.name
    if annotations.name == "UAV20L":  # whole videos, kept with UAV123's
        videos = videos.with_name("UAV123")
    else:
        ranges = uav123_ranges(every=3 if annotations.name.endswith("10fps") else 1) | ranges
    readers = {}
    for file in files_with(annotations, BOX_SUFFIXES):
        span = ranges.get(file.stem)
        frames = ImageFrames(videos / (span.folder if span else file.stem), span)
        readers[file.stem] = partial(_plain, file.stem, file, frames)
    return readers


def trackingnet_readers(part: Path) -> Readers:
    """`part` is TEST or one of TRAIN_0 to TRAIN_11."""
    return {file.stem: partial(_trackingnet, file) for file in files_with(part / "anno", BOX_SUFFIXES)}


def lasot_sequence(folder: Path, root: Path) -> Sequence:
    boxes, _ = read_truth(folder / "groundtruth.txt")
    occluded, outside = (read_flags(folder / name, len(boxes)) for name in ("full_occlusion.txt", "out_of_view.txt"))
    return Sequence(
        folder.name,
        folder / "groundtruth.txt",
        ImageFrames(folder / "img"),
        boxes,
        hidden=(occluded + outside) > 0,
        attributes=_lasot_attributes(root / "att" / f"{folder.name}.txt"),
    )


def lasot_toolkit_sequence(file: Path) -> Sequence:
    """From the `annos` folder of LaSOT's toolkit, which has no images."""
    boxes, _ = read_truth(file)
    return Sequence(
        file.stem,
        file,
        ImageFrames(file.with_suffix("")),
        boxes,
        hidden=read_flags(file.parent / "absent" / file.name, len(boxes)) > 0,
        attributes=_lasot_attributes(file.parent / "att" / file.name),
    )


def got10k_sequence(folder: Path) -> Sequence:
    file, cover, meta = (folder / name for name in ("groundtruth.txt", "cover.label", "meta_info.ini"))
    boxes, _ = read_truth(file)
    withheld = len(boxes) == 1 and not cover.exists()
    size = None
    if meta.exists() and (found := re.search(r"resolution\W+(\d+)\D+(\d+)", "\n".join(read_lines(meta)))):
        size = int(found[1]), int(found[2])
    if not withheld and not cover.exists():
        raise InputError(f"{cover}: is missing; GOT-10k needs it to know where the target shows")
    hidden = None if withheld else read_flags(cover, len(boxes)) <= 0
    return Sequence(folder.name, file, ImageFrames(folder), boxes, hidden=hidden, stated_size=size, withheld=withheld)


def _otb(name: str, file: Path, frames: ImageFrames) -> Sequence:
    return replace(_plain(name, file, frames), attributes=listed_attributes(file.with_name("attrs.txt")))


def _plain(name: str, file: Path, frames: ImageFrames) -> Sequence:
    return Sequence(name, file, frames, *read_truth(file))


def _trackingnet(file: Path) -> Sequence:
    boxes, _ = read_truth(file)
    frames = ImageFrames(file.parents[1] / "frames" / file.stem)
    return Sequence(file.stem, file, frames, boxes, withheld=len(boxes) == 1)


def _lasot_attributes(file: Path) -> tuple[str, ...]:
    if not file.exists():
        return ()
    flags = read_flags(file, len(LASOT_ATTRIBUTES))
    return tuple(name for name, flag in zip(LASOT_ATTRIBUTES, flags, strict=True) if flag)
