"""The folder of model-labelled tracks that `keepsight label` writes. docs/finetuning.md describes its files."""

import zipfile
import zlib
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, ValidationError

from keepsight.arrays import Array, Mask
from keepsight.datasets.frames import Frames, VideoFrames
from keepsight.datasets.sequence import Readers, Sequence
from keepsight.errors import InputError
from keepsight.formats.drafts import replacing

MANIFEST = "labels.json"
SUFFIX = ".tracks.npz"
MASK_SIDE = 128  # a stored mask is reduced to at most this many pixels a side


class State(IntEnum):
    UNKNOWN = 0  # has no row
    SEEN = 1
    HIDDEN = 2


class Manifest(BaseModel):
    format: Literal["keepsight-labels"] = "keepsight-labels"
    version: Literal[1] = 1
    labels: Literal["model-labelled"] = "model-labelled"
    model: str
    videos: str  # the folder that was labelled, as a path from the manifest's own
    settings: dict[str, Any]
    seeds: dict[str, list[tuple[int, float, float, float, float]]] = {}  # by video: a frame and a box

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / MANIFEST).read_bytes())
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{folder / MANIFEST}: {' '.join(map(str, first['loc']))} {first['msg']}") from error


@dataclass(frozen=True, eq=False)
class VideoLabels:
    """The tracks of one video, with a row for each frame in which a track is seen or hidden."""

    shape: Array  # the video's frames, height and width
    origins: Array  # (tracks,) "seed", "object" or "part"
    wholes: Array  # (tracks,) the track that this one is a part of, or -1
    tracks: Array  # (rows,) ascending
    frames: Array  # (rows,) ascending within a track
    states: Array  # (rows,)
    boxes: Array  # (rows, 4) whole pixels, and zeros where hidden
    mask_ends: Array  # (rows,) where each row's mask ends in `mask_bytes`
    mask_bytes: Array  # PNG files end to end, each of a mask that is stretched over its box

    @classmethod
    def read(cls, file: Path) -> Self:
        try:
            with np.load(file) as arrays:
                return cls(**{field.name: arrays[field.name] for field in fields(cls)})
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError) as error:
            raise InputError(f"{file}: is damaged; delete it and run keepsight label again") from error

    def write(self, file: Path) -> None:
        """The file appears whole or not at all, since it marks the video as done."""
        with replacing(file) as draft, draft.open("wb") as stream:
            np.savez_compressed(stream, **vars(self))

    def rows(self, track: int) -> Array:
        return np.arange(*np.searchsorted(self.tracks, [track, track + 1]))

    def mask(self, row: int) -> Mask:
        """Of the whole frame."""
        mask = np.zeros(self.shape[1:], bool)
        if self.states[row] == State.SEEN:
            x, y, width, height = map(int, self.boxes[row])
            stored = cv2.imdecode(self.mask_bytes[self.mask_ends[row - 1] if row else 0 : self.mask_ends[row]], 0)
            assert stored is not None
            mask[y : y + height, x : x + width] = cv2.resize(stored, (width, height)) > 127
        return mask


def packed_mask(mask: Mask) -> bytes:
    """What `VideoLabels` stores of a mask that is cropped to its box."""
    size = [min(side, MASK_SIDE) for side in mask.shape[::-1]]
    reduced = cv2.resize(mask.astype(np.uint8) * 255, size, interpolation=cv2.INTER_AREA) > 127
    options = [cv2.IMWRITE_PNG_BILEVEL, 1, cv2.IMWRITE_PNG_COMPRESSION, 6]
    return cv2.imencode(".png", reduced.astype(np.uint8), options)[1].tobytes()


@dataclass(frozen=True, eq=False)
class TrackMasks:
    labels: VideoLabels
    track: int

    def __getitem__(self, index: int) -> Mask:
        rows = self.labels.rows(self.track)
        rows = rows[self.labels.frames[rows] == index]
        return self.labels.mask(rows[0]) if len(rows) else np.zeros(self.labels.shape[1:], bool)


def labels_file(folder: Path, video: Path) -> Path:
    """Where the tracks of `video`, a path from the labelled folder, lie."""
    return folder / f"{video}{SUFFIX}"


def label_readers(folder: Path) -> Readers:
    """Tracks are named as street.mp4.0, street.mp4.1 and so on. Those of one video share their `frames`."""
    videos = folder / Manifest.read(folder).videos
    readers = {}
    for file in sorted(folder.rglob(f"[!.]*{SUFFIX}")):
        name = file.relative_to(folder).as_posix().removesuffix(SUFFIX)
        if not (videos / name).is_file():
            raise InputError(f'{videos / name}: no such video; if they moved, correct "videos" in {folder / MANIFEST}')
        labels, frames = VideoLabels.read(file), VideoFrames((videos / name).resolve())
        for track in range(len(labels.origins)):
            readers[f"{name}.{track}"] = partial(_sequence, name, file, frames, labels, track)
    return readers


def _sequence(video: str, file: Path, frames: Frames, labels: VideoLabels, track: int) -> Sequence:
    (length, height, width), rows = map(int, labels.shape), labels.rows(track)
    states, boxes = np.full(length, State.UNKNOWN), np.full((length, 4), np.nan)
    states[labels.frames[rows]], boxes[labels.frames[rows]] = labels.states[rows], labels.boxes[rows]
    boxes[states != State.SEEN] = np.nan
    return Sequence(
        f"{video}.{track}",
        file,
        frames,
        boxes,
        masks=TrackMasks(labels, track),
        hidden=states == State.HIDDEN,
        unknown=states == State.UNKNOWN,
        part_of=f"{video}.{labels.wholes[track]}" if labels.wholes[track] >= 0 else None,
        attributes=("model-labelled", str(labels.origins[track])),
        stated_size=(width, height),
    )
