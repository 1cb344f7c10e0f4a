"""Finding and reading the small files that most layouts share."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from keepsight.arrays import Array, Floats
from keepsight.datasets.frames import Frames, ImageFrames, VideoFrames
from keepsight.errors import InputError
from keepsight.formats.annotation_text import read_table, read_values
from keepsight.geometry.regions import Region, enclosing_boxes
from keepsight.media.images import list_images

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".avi", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv", ".ts", ".mts", ".flv")
BOX_SUFFIXES = (".txt", ".csv", ".tsv")
_NOT_BOXES = ("readme", "license", "licence", "notes", "list", "testing_set", "training_set")
_FRAME_FOLDERS = ("color", "img", "frames", "images")


def subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return sorted(Path(entry) for entry in entries if entry.is_dir() and not entry.name.startswith((".", "__")))


def files_with(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    with os.scandir(folder) as entries:
        found = [entry for entry in entries if entry.name.lower().endswith(suffixes) and entry.is_file()]
    return sorted(Path(entry) for entry in found if not entry.name.startswith("."))


def box_files(folder: Path) -> list[Path]:
    """The files in a folder that may hold boxes: those named as ground truth, or else any table."""
    tables = [file for file in files_with(folder, BOX_SUFFIXES) if file.stem.lower() not in _NOT_BOXES]
    return [file for file in tables if file.name.lower().startswith("groundtruth")] or tables


def frame_sources(folder: Path) -> list[Frames]:
    """What may be a sequence's frames: the folder's images, a subfolder with a usual name, a video, or others."""
    if list_images(folder)[1:]:
        return [ImageFrames(folder)]
    places = [place for place in subfolders(folder) if place.name != "masks" and not box_files(place)]
    if named := [place for place in places if place.name.lower() in _FRAME_FOLDERS]:
        return [ImageFrames(named[0])]
    videos: list[Frames] = [VideoFrames(video) for video in files_with(folder, VIDEO_SUFFIXES)]
    return videos or [ImageFrames(place) for place in places if list_images(place)]


def frames_in(folder: Path) -> Frames:
    frames, *others = frame_sources(folder) or [ImageFrames(folder)]
    if others:
        raise InputError(f"{folder}: cannot tell whether the frames are {frames} or {others[0]}; keep one there")
    return frames


def read_truth(path: Path) -> tuple[Floats, list[Region] | None]:
    """The boxes (n, 4) of a file, and its polygons if it has any."""
    rows = read_table(path)
    has_polygons = isinstance(rows, list) and any(len(row) > 4 for row in rows)
    return true_boxes(rows), list(rows) if has_polygons else None


def true_boxes(regions: Floats | Iterable[Region]) -> Floats:
    """The enclosing boxes (n, 4). A region without area says that the target is absent, and becomes NaN."""
    boxes = enclosing_boxes(regions)
    return np.where(np.isfinite(boxes).all(1, keepdims=True) & (boxes[:, 2:] > 0).all(1, keepdims=True), boxes, np.nan)


def read_flags(path: Path, count: int) -> Array:
    """One number for each of `count` frames, in a row or in a column."""
    values = read_values(path)
    if len(values) != count:
        raise InputError(f"{path}: has {len(values)} values, but {count} are needed")
    return np.nan_to_num(values)
