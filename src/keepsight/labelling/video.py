"""Labelling one video: finding objects in each shot, following them, and keeping what passes the checks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from keepsight.arrays import Array, Mask
from keepsight.datasets.labels import State, VideoLabels, packed_mask
from keepsight.geometry.boxes import Box
from keepsight.geometry.windows import sample_window
from keepsight.labelling.checking import Track, checked_states
from keepsight.labelling.finding import Find, find_objects
from keepsight.labelling.following import Run, Shot, bounded_logits
from keepsight.labelling.overlaps import mask_ious, shared_areas
from keepsight.labelling.seeds import Seed
from keepsight.labelling.settings import LabelSettings
from keepsight.labelling.shots import split_shots
from keepsight.media.footage import Footage
from keepsight.nn.sam2 import Sam2Video
from keepsight.segmentation.logits import boxed_mask, without_specks

Progress = Callable[[Iterable[int], int], Iterable[int]]  # wraps so many frame numbers


@dataclass
class _Rows:
    """`VideoLabels` as they grow."""

    footage: Footage
    origins: list[str] = field(default_factory=list)
    wholes: list[int] = field(default_factory=list)
    numbers: list[tuple[float, ...]] = field(default_factory=list)  # track, frame, state and box
    masks: list[bytes] = field(default_factory=list)

    def add(self, track: Track, whole: int, frames: Sequence[int], states: Array) -> int:
        """Returns the track's number."""
        number = len(self.origins)
        self.origins.append(track.origin)
        self.wholes.append(whole)
        for frame, state, logits in zip(frames, states, track.logits, strict=True):
            if state == State.HIDDEN:
                self.numbers.append((number, frame, state, 0, 0, 0, 0))
                self.masks.append(b"")
            elif state == State.SEEN and (
                found := boxed_mask(without_specks(logits), self.footage.width, self.footage.height)
            ):
                self.numbers.append((number, frame, state, *found[0]))
                self.masks.append(packed_mask(found[1]))
        return number

    def labels(self) -> VideoLabels:
        table = np.array(self.numbers, np.int32).reshape(-1, 7)
        return VideoLabels(
            shape=np.array([self.footage.length, self.footage.height, self.footage.width]),
            origins=np.array(self.origins, str),
            wholes=np.array(self.wholes, np.int32),
            tracks=table[:, 0],
            frames=table[:, 1],
            states=table[:, 2].astype(np.uint8),
            boxes=table[:, 3:],
            mask_ends=np.cumsum([len(mask) for mask in self.masks], dtype=np.int64),
            mask_bytes=np.frombuffer(b"".join(self.masks), np.uint8),
        )


def label_video(
    model: Sam2Video,
    footage: Footage,
    settings: LabelSettings,
    seeds: Sequence[Seed] = (),
    progress: Progress | None = None,
) -> VideoLabels:
    view, rows = Box(0, 0, footage.width, footage.height), _Rows(footage)
    stride = max(round(footage.playback.rate / settings.fps), 1)
    wanted = sorted({*range(0, footage.length, stride), *(seed.frame for seed in seeds)})
    counted = wanted if progress is None else progress(wanted, len(wanted))
    frames = ((number, sample_window(footage.frame(number).image, view, model.size)) for number in counted)
    for numbered in split_shots(frames, settings.longest_shot):
        numbers = [number for number, _ in numbered]
        own_seeds = [Seed(numbers.index(frame), box.relative_to(view)) for frame, box in seeds if frame in numbers]
        if len(numbers) < settings.shortest_track or not (settings.grid or own_seeds):
            continue
        with model.inference():
            checked = _checked_tracks(Shot(model, [image for _, image in numbered]), settings, own_seeds)
        kept: dict[int | None, int] = {}
        for place, (track, states) in enumerate(checked):
            if (states == State.SEEN).sum() >= settings.shortest_track:
                kept[place] = rows.add(track, kept.get(track.whole, -1), numbers, states)
    return rows.labels()


def _checked_tracks(shot: Shot, settings: LabelSettings, seeds: Sequence[Seed]) -> list[tuple[Track, Array]]:
    tracks = _follow_objects(shot, settings, seeds)
    return list(zip(tracks, checked_states(tracks, shot.follow), strict=True)) if tracks else []


def _follow_objects(shot: Shot, settings: LabelSettings, seeds: Sequence[Seed]) -> list[Track]:
    """Each start frame adds objects that are not yet followed there. The seeds' boxes are in fractions of the frame."""
    searches = max(round(len(shot) / settings.search_every), 1) if settings.grid else 0
    searched = [len(shot) * search // searches for search in range(searches)]
    side = shot.model.size // 4
    tracks: list[Track] = []
    for start in sorted({*searched, *(seed.frame for seed in seeds)}):
        taken = np.array([track.masks[start] for track in tracks], bool).reshape(-1, side, side)
        finds = _seeded(shot, start, [seed.box for seed in seeds if seed.frame == start], taken)
        origins = ["seed"] * len(finds)
        if start in searched:
            # The first search gets a double share of the places.
            allowed = math.ceil(settings.objects * (searched.index(start) + 2) / (searches + 1))
            taken = np.array([*taken, *(find.logits > 0 for find in finds)], bool).reshape(-1, side, side)
            if allowed > len(taken):
                finds += find_objects(shot, start, settings.grid, taken, allowed - len(taken))
        origins += ["object" if find.whole is None else "part" for find in finds[len(origins) :]]
        ways = range(start, len(shot)), range(start, -1, -1)
        followed = iter(shot.follow([Run(find.logits, way) for find in finds for way in ways]))
        for find, origin in zip(finds, origins, strict=True):
            onwards, back = next(followed), next(followed)
            logits, quality = (
                np.concatenate([before[:0:-1], after]) for before, after in zip(back, onwards, strict=True)
            )
            tracks.append(Track(origin, find.whole, start, logits, quality))
    return tracks


def _seeded(shot: Shot, frame: int, boxes: Sequence[Box], taken: Mask) -> list[Find]:
    if not boxes:
        return []
    corners = shot.tensor(np.array([box.xyxy for box in boxes], np.float32).clip(0, 1) * shot.model.size)
    found, _ = shot.model.masks_in_boxes(shot.features(slice(frame, frame + 1)), corners)
    logits = bounded_logits(found).cpu().numpy()
    ious = mask_ious(shared_areas(np.concatenate([logits > 0, taken])))
    return [Find(each, None) for each, row in zip(logits, ious, strict=False) if not (row[len(logits) :] > 0.7).any()]
