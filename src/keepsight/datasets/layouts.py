"""Recognising which datasets a folder holds."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from keepsight.datasets import benchmarks, davis, labels, own
from keepsight.datasets.files import VIDEO_SUFFIXES, box_files, files_with, frame_sources, subfolders
from keepsight.datasets.ranges import Ranges
from keepsight.datasets.sequence import Dataset, Readers
from keepsight.datasets.vot import vot_sequence
from keepsight.errors import InputError
from keepsight.formats.annotation_text import read_names

LAYOUTS = {
    "otb": "OTB",
    "lasot": "LaSOT",
    "got10k": "GOT-10k",
    "trackingnet": "TrackingNet",
    "uav123": "UAV123",
    "vot": "VOT",
    "davis": "DAVIS",
    "labels": "model-labelled",
    "own": "plain",
}
MAX_DEPTH = 3

# Files that mark a sequence's folder. One marked folder settles the layout for those beside it.
_MARKS = {
    "otb": ("groundtruth_rect*.txt",),
    "lasot": ("full_occlusion.txt",),
    "got10k": ("cover.label", "meta_info.ini"),
    "vot": ("sequence", "anchor.value", "camera_motion.*"),
}


def find_datasets(
    root: str | os.PathLike[str], *, ranges: Ranges | None = None, training: bool = False
) -> list[Dataset]:
    """The datasets at or under `root`, each named by its path from there. Sequences are read on first use.

    Args:
        ranges: frame ranges by sequence, in place of the known ones.
        training: where one folder holds both parts of a benchmark (LaSOT, DAVIS), take the training part, not the test.
    """
    top = Path(root)
    if top.is_file():  # one box file
        read = partial(own.file_sequence, top, (ranges or {}).get(top.stem))
        return [Dataset(top.stem, "own", top, {top.stem: read})]
    if not top.is_dir():
        raise InputError(f"{top}: no such file or folder")
    top = Path(os.path.abspath(top))  # noqa: PTH100 (a link keeps its own name)
    search = _Search(top, ranges or {}, training)
    datasets = list(search.under(top, MAX_DEPTH))
    if not datasets:
        raise InputError(
            f"{root}: found no sequences; expected a benchmark in its own layout, "
            "or folders that each hold a box file and a video or frames"
        )
    return datasets


@dataclass(frozen=True)
class _Search:
    top: Path
    ranges: Ranges
    training: bool

    def under(self, folder: Path, depth: int) -> Iterator[Dataset]:
        if whole := self._whole_benchmark(folder):
            yield whole
            return
        children = subfolders(folder)
        sequences = [child for child in children if _is_sequence(child)]
        if not sequences and folder == self.top and _is_sequence(folder):
            yield replace(self._side_by_side(folder.parent, [folder]), missing=())
            return
        known = set(sequences)
        others = [child for child in children if child not in known]
        nested = {child: list(self.under(child, depth - 1)) if depth else [] for child in others}
        if sequences:
            dataset = self._side_by_side(folder, sequences)
            bare = [child.name for child in others if not nested[child] and frame_sources(child)]
            yield replace(dataset, missing=tuple(dict.fromkeys([*dataset.missing, *bare])))
        for datasets in nested.values():
            yield from datasets
        if not sequences and not any(nested.values()) and (flat := self._box_files_only(folder)):
            yield flat

    def _whole_benchmark(self, folder: Path) -> Dataset | None:
        if (folder / labels.MANIFEST).is_file() and any(folder.rglob(f"*{labels.SUFFIX}")):
            return self._dataset("labels", folder, labels.label_readers(folder))
        if (folder / "Annotations").is_dir() and (folder / "JPEGImages").is_dir():
            return self._davis(folder)
        if (folder / "anno").is_dir():
            if forms := [form for form in subfolders(folder / "anno") if form.name.startswith("UAV")]:
                return self._dataset("uav123", folder, benchmarks.uav123_readers(forms[0], self.ranges))
            if (folder / "frames").is_dir() or folder.name.startswith(("TEST", "TRAIN")):
                return self._dataset("trackingnet", folder, benchmarks.trackingnet_readers(folder))
        if folder.name.startswith("UAV") and folder.parent.name == "anno":
            return self._dataset("uav123", folder, benchmarks.uav123_readers(folder, self.ranges))
        if (folder / "absent").is_dir() and (files := box_files(folder)):
            readers = {file.stem: partial(benchmarks.lasot_toolkit_sequence, file) for file in files}
            return self._lasot(folder, readers)
        by_class = [
            flags.parent
            for child in subfolders(folder)
            for flags in sorted(child.glob(f"{child.name}-*/full_occlusion.txt"))
        ]
        return self._side_by_side(folder, by_class) if by_class else None

    def _side_by_side(self, root: Path, folders: list[Path]) -> Dataset:
        layout = _marked_layout(folders)
        if layout == "lasot":
            return self._lasot(root, {one.name: partial(benchmarks.lasot_sequence, one, root) for one in folders})
        readers: Readers
        if layout == "otb":
            readers = benchmarks.otb_readers(folders, self.ranges)
        elif layout == "own":
            readers = {one.name: partial(own.folder_sequence, one, self.ranges.get(one.name)) for one in folders}
        else:
            read = benchmarks.got10k_sequence if layout == "got10k" else vot_sequence
            readers = {one.name: partial(read, one) for one in folders}
        missing = [name for name in _names(root / "list.txt") if name not in readers]
        return replace(self._dataset(layout, root, readers), missing=tuple(missing))

    def _box_files_only(self, folder: Path) -> Dataset | None:
        """Below the top, tables count only beside frames: such folders also hold notes and other trackers' results."""
        files = box_files(folder)
        if folder != self.top:
            stems = {path.stem for path in folder.iterdir() if path not in files}
            files = files if any(file.stem in stems for file in files) else []
        readers = {file.stem: partial(own.file_sequence, file, self.ranges.get(file.stem)) for file in files}
        missing = tuple(video.stem for video in files_with(folder, VIDEO_SUFFIXES) if video.stem not in readers)
        return replace(self._dataset("own", folder, readers), missing=missing) if readers else None

    def _lasot(self, root: Path, readers: Readers) -> Dataset:
        test = _names(root / "testing_set.txt")
        if self.training or not test:
            return self._dataset("lasot", root, readers).only(readers.keys() - set(test))
        missing = tuple(name for name in test if name not in readers)
        return replace(self._dataset("lasot", root, readers).only(test), missing=missing)

    def _davis(self, root: Path) -> Dataset:
        videos = davis.davis_videos(root)
        part = "train.txt" if self.training else "val.txt"
        lists = [file for year in ("2017", "2016", "480p") if (file := root / "ImageSets" / year / part).exists()]
        # 2016's lists have a line for each frame, such as /JPEGImages/480p/bear/00000.jpg.
        listed = dict.fromkeys(Path(line.split()[0]).parent.name or line for file in lists[:1] for line in _names(file))
        readers = davis.davis_readers(root, [video for video in videos if video.name in listed or not listed])
        missing = tuple(name for name in listed if name not in {video.name for video in videos})
        return replace(self._dataset("davis", root, readers), missing=missing)

    def _dataset(self, layout: str, root: Path, readers: Readers) -> Dataset:
        name = root.relative_to(self.top).as_posix() if self.top in root.parents else root.name
        return Dataset(name, layout, root, readers)


def _is_sequence(folder: Path) -> bool:
    files = box_files(folder)
    if any(file.name.lower().startswith("groundtruth") for file in files):
        return True
    if not files or {file.stem for file in files[1:]} & {path.stem for path in folder.iterdir() if path not in files}:
        return False
    return bool(frame_sources(folder))


def _marked_layout(folders: list[Path]) -> str:
    if folders[0].name.startswith("GOT-10k_"):
        return "got10k"
    for layout, marks in _MARKS.items():
        if any(any(folder.glob(mark)) for folder in folders for mark in marks):
            return layout
    return "own"


def _names(file: Path) -> list[str]:
    return read_names(file) if file.exists() else []
