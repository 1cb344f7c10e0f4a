"""Deciding which frames of a followed object can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from keepsight.arrays import Array, Floats
from keepsight.datasets.labels import State
from keepsight.labelling.following import Followed, Run
from keepsight.labelling.overlaps import INSIDE, SAME, containment, mask_ious, shared_areas

MIN_QUALITY = 0.5
AGREEMENT = 0.5  # the IoU from which the ways there and back show the same thing
MAX_GROWTH = 2.5  # in one step, over the greatest area until then
# As shares of the largest mask within NEARBY frames: too little of an object to keep, and enough to start from.
SLIVER, MOSTLY, NEARBY = 0.25, 0.6, 6
ROUNDS = 2


@dataclass(eq=False)
class Track:
    """One object through a shot."""

    origin: str
    whole: int | None  # the place of the track that it is a part of
    start: int  # the frame in which it was found
    logits: Floats  # (frames, n, n)
    quality: Floats  # (frames,)
    masks: Array = field(init=False)
    areas: Array = field(init=False)

    def __post_init__(self) -> None:
        self.masks = self.logits > 0
        self.areas = np.array([np.count_nonzero(mask) for mask in self.masks])


def checked_states(tracks: Sequence[Track], follow: Callable[[list[Run]], list[Followed]]) -> Array:
    """The state (tracks, frames) of each track in each frame.

    An object is followed back from the last frame that looks sound. If that leads to where it was found, the frames
    on which both ways agree are kept. If not, it changed identity on the way, and the part before that is tried.
    """
    shown = np.array([_shown_share(track) for track in tracks])
    sound = (shown > SLIVER) & (np.array([track.quality for track in tracks]) > MIN_QUALITY) & ~merged(tracks)
    firm = sound & (shown > MOSTLY)
    states = np.full(sound.shape, State.UNKNOWN, np.uint8)
    pending = [
        (place, before_jump(track, frames))
        for place, track in enumerate(tracks)
        for frames in (range(track.start, len(track.masks)), range(track.start, -1, -1))
    ]
    for _ in range(ROUNDS):
        pending = [(place, ended) for place, frames in pending if len(ended := _up_to_last(frames, firm[place])) > 1]
        returns = follow([Run(tracks[place].logits[frames[-1]], frames[::-1]) for place, frames in pending])
        failed = []
        for (place, frames), back in zip(pending, returns, strict=True):
            there, again = tracks[place].masks[frames], back.logits[::-1] > 0
            both, either = (there & again).sum((1, 2)), (there | again).sum((1, 2))
            agreed = both > AGREEMENT * either
            if agreed[0]:
                seen = agreed & sound[place, frames]
                states[place, frames] = np.select([seen, either == 0], [State.SEEN, State.HIDDEN], State.UNKNOWN)
            else:
                # From the change of identity on, both ways followed the same wrong object.
                failed.append((place, frames[: max(int(agreed.argmax()) - 2, 0)]))
        pending = failed
    return states


def before_jump(track: Track, frames: range) -> range:
    """The frames up to the first in which the mask leaps across the picture, or swells."""
    side = track.masks.shape[1]
    last, last_step, largest = None, 0, 0
    for step, frame in enumerate(frames):
        if not track.areas[frame]:
            continue
        box = np.array(cv2.boundingRect(track.masks[frame].view(np.uint8)), float)
        if last is not None:
            gap = np.maximum(box[:2] - last[:2] - last[2:], last[:2] - box[:2] - box[2:]).max()
            reach = (max(last[2:]) + 0.1 * side) * (step - last_step)
            if gap > reach or track.areas[frame] > MAX_GROWTH * largest:
                return frames[:step]
        last, last_step, largest = box, step, max(largest, track.areas[frame])
    return frames


def merged(tracks: Sequence[Track]) -> Array:
    """(tracks, frames): where two objects have come to share a mask, or a part has grown into its whole."""
    shared = [shared_areas(np.array(masks)) for masks in zip(*(track.masks for track in tracks), strict=True)]
    ious, inside = np.array([mask_ious(each) for each in shared]), np.array([containment(each) for each in shared])
    flags = np.zeros((len(tracks), len(shared)), bool)
    for later, track in enumerate(tracks):
        for earlier, other in enumerate(tracks[:later]):
            nested = np.maximum(inside[:, later, earlier], inside[:, earlier, later])
            if nested[track.start] > INSIDE and ious[track.start, later, earlier] < SAME:
                smaller = later if track.areas[track.start] <= other.areas[track.start] else earlier
                flags[smaller] |= ious[:, later, earlier] > 0.7
            else:
                flags[[later, earlier]] |= nested > 0.6
    return flags


def _shown_share(track: Track) -> Floats:
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(track.areas, NEARBY), 2 * NEARBY + 1)
    return track.areas / np.maximum(nearby.max(1), 1)


def _up_to_last(frames: range, sound: Array) -> range:
    (steps,) = np.nonzero(sound[list(frames)])
    return frames[: steps[-1] + 1 if len(steps) else 0]
