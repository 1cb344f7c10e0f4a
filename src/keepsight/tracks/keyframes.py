"""Tracking from a person's boxes. The page and `--keyframes` both go through here, so they give the same boxes.

Each keyframe starts a fresh tracker, which runs forwards until the frames of the next keyframe begin. A keyframe may
also run backwards. Marking a stretch absent hides its results and changes no others.
"""

import dataclasses
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from keepsight.errors import InputError, refusals_from
from keepsight.formats.keyframe_text import KeyframeRow
from keepsight.geometry.polygons import box_corners
from keepsight.geometry.starts import checked_start
from keepsight.media.footage import Footage
from keepsight.media.frames import Frame
from keepsight.methods.base import Result
from keepsight.stretches import merged
from keepsight.tracks.following import Keyframe, Tracklet
from keepsight.tracks.targets import Target, checked_label


@dataclass
class Guidance:
    """All that a person has said about one target."""

    label: str
    keyframes: list[Keyframe] = field(default_factory=list)  # in order
    absences: list[range] = field(default_factory=list)  # in order, and apart

    def forward_tracklets(self, last: int) -> list[Tracklet]:
        """One for each keyframe up to frame `last`."""
        stops = [*(key.back_to for key in self.keyframes[1:]), last + 1]
        pairs = zip(self.keyframes, stops, strict=False)
        return [
            Tracklet(self.label, key, range(key.frame, min(stop, last + 1))) for key, stop in pairs if key.frame <= last
        ]

    def backward_tracklet(self, key: Keyframe, to: int) -> Tracklet:
        """It never reaches an earlier keyframe."""
        place = self.keyframes_before(key.frame)
        earlier = self.keyframes[place - 1].frame if place else -1
        return Tracklet(self.label, key, range(key.frame, max(to - 1, earlier), -1))

    def keyframes_before(self, frame: int) -> int:
        """How many there are, which is the place of the first that is not before the frame."""
        return bisect_left(self.keyframes, frame, key=lambda key: key.frame)

    def is_absent(self, frame: int) -> bool:
        place = bisect_right(self.absences, frame, key=lambda stretch: stretch.start)
        return place > 0 and frame in self.absences[place - 1]


def as_absent(result: Result) -> Result:
    if result.mask is None:
        return dataclasses.replace(result, score=0.0, visible=False)
    return Result(result.box, 0.0, False, np.zeros_like(result.mask), box_corners(result.box))


def spans_of(tracklets: Iterable[Tracklet]) -> list[range]:
    """The frames that tracklets of one direction still need, each once, in the order in which they need them."""
    wanted = [tracklet.remaining for tracklet in tracklets if tracklet.remaining]
    if all(frames.step > 0 for frames in wanted):
        return merged(wanted)
    return [span[::-1] for span in reversed(merged(frames[::-1] for frames in wanted))]


def read_spans(footage: Footage, spans: Iterable[range]) -> Generator[Frame, None, None]:
    """Has a reader of its own, so it can run in any thread."""
    with footage.twin() as own:
        for span in spans:
            yield from own.read(span)


def gather_guidance(
    footage: Footage,
    starts: Mapping[str, Keyframe],
    rows: Sequence[KeyframeRow] = (),
    path: object = None,
    *,
    unnamed: str | None = None,
    both_ways: bool = False,
) -> list[Guidance]:
    """Join targets' first boxes with the rows of the keyframe file at `path`, and check all against the footage.

    Rows without a label are of the target `unnamed`. Targets come in the order in which they first appear.
    """
    keys = defaultdict(dict, {label: {key.frame: key} for label, key in starts.items()})
    absences = defaultdict(list)
    for row in rows:
        target = Target(() if row.region is None else row.region, None, f"{path}, line {row.line}", row.frame_size)
        with refusals_from(target.origin):
            if not (label := row.label or unnamed):
                raise InputError("there are several targets, so the row needs a label")
            label = checked_label(label)
            footage.check_frame(row.frame)
            if row.region is None:
                absences[label].append(row)
            elif row.frame in keys[label]:
                raise InputError(f"{label!r} already has a box in frame {row.frame}; several targets need labels")
            else:
                keys[label][row.frame] = Keyframe(row.frame, target, row.frame if row.back_to is None else row.back_to)
    if boxless := [label for label in absences if not keys[label]]:
        raise InputError(f"{path}: has no box for {boxless[0]!r}")
    guides = [Guidance(label, _checked(by_frame, footage, both_ways)) for label, by_frame in keys.items()]
    for guide in guides:
        for row in absences[guide.label]:
            place = guide.keyframes_before(row.frame + 1)
            later = guide.keyframes[place].frame if place < len(guide.keyframes) else footage.length
            guide.absences.append(range(row.frame, later if row.absent_until is None else row.absent_until + 1))
        guide.absences = merged(guide.absences)
    return sorted(guides, key=lambda guide: guide.keyframes[0].back_to)


def _checked(by_frame: Mapping[int, Keyframe], footage: Footage, both_ways: bool) -> list[Keyframe]:
    keys: list[Keyframe] = []
    for frame, key in sorted(by_frame.items()):
        with refusals_from(key.target.origin):
            footage.check_frame(frame)
            checked_start(
                key.target.region_in(footage.width, footage.height), width=footage.width, height=footage.height
            )
            if keys and key.back_to <= keys[-1].frame:
                raise InputError(f"back_to must be after the box in frame {keys[-1].frame}")
        keys.append(dataclasses.replace(key, back_to=0) if both_ways and not keys else key)
    return keys
