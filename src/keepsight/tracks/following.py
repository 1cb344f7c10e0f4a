"""The one loop that gives frames to trackers, for the command line, the page and `keepsight.track`."""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from keepsight.errors import refusals_from
from keepsight.formats.track_csv import TrackRow
from keepsight.media.frames import Frame
from keepsight.methods.base import Result
from keepsight.tracker import Tracker, update_all
from keepsight.tracks.targets import Target


@dataclass(frozen=True)
class Step:
    """One frame, and each target's result in it by label."""

    frame: Frame
    results: dict[str, Result]
    labels: Sequence[str] = ()  # all targets of the run, if some have no result in this frame
    absent: Collection[str] = ()  # the targets that the user has marked so in this frame
    bridged: Collection[str] = ()  # those whose box was not seen, but lies between two that were

    def placed(self) -> list[tuple[int, str, Result]]:
        """Each result with its target's place in the run, from 0, and its label."""
        places = enumerate(self.labels or self.results)
        return [(place, label, self.results[label]) for place, label in places if label in self.results]

    def rows(self) -> list[TrackRow]:
        height, width = self.frame.image.shape[:2]
        return [
            TrackRow(
                self.frame.index,
                self.frame.time,
                label,
                result.box,
                result.score,
                result.visible,
                result.polygon,
                absent=label in self.absent,
                bridged=label in self.bridged,
                frame_size=(width, height),
            )
            for _, label, result in self.placed()
        ]


@dataclass(frozen=True)
class Keyframe:
    frame: int
    target: Target
    back_to: int  # the first frame that it accounts for: its own, unless it also runs backwards

    def start(self, tracker: Tracker, frame: Frame) -> Result:
        with refusals_from(self.target.origin):
            frame.check_sound()
            height, width = frame.image.shape[:2]
            return tracker.init(frame.image, self.target.region_in(width, height))


@dataclass(eq=False)
class Tracklet:
    """One tracker's way from a keyframe. It keeps its place, so a stopped tracklet can go on."""

    label: str
    keyframe: Keyframe
    frames: range  # in the order of tracking, from the keyframe
    done: int = 0  # how many of them
    tracker: Tracker | None = None

    @property
    def remaining(self) -> range:
        return self.frames[self.done :]


def follow_tracklets(
    frames: Iterable[Frame], tracklets: Iterable[Tracklet], tracker: Tracker
) -> Generator[tuple[Frame, dict[Tracklet, Result]], None, None]:
    """Each frame with the results of the tracklets that pass through it. `tracker` lends its weights only."""
    waiting, running = defaultdict(list), list[Tracklet]()
    for tracklet in tracklets:
        if tracklet.remaining:
            waiting[tracklet.remaining[0]].append(tracklet)
    for frame in frames:
        running = [each for each in running if frame.index in each.remaining] + waiting.pop(frame.index, [])
        # Starts come first: one that is refused then leaves every tracklet where it was.
        trackers = {each: each.tracker or tracker.spawn() for each in running}
        results = {each: each.keyframe.start(trackers[each], frame) for each in running if each.tracker is None}
        started = [each for each in running if each not in results]
        if frame.damaged:
            results |= {each: trackers[each].skip(frame.image) for each in started}
        else:
            results.update(zip(started, update_all(map(trackers.__getitem__, started), frame.image), strict=True))
        for each in running:
            each.done = each.frames.index(frame.index) + 1  # a live source drops frames
            each.tracker = trackers[each] if frame.index != each.frames[-1] else None  # or memory would grow
        yield frame, results


def follow(frames: Iterable[Frame], targets: Mapping[str, Target], tracker: Tracker) -> Generator[Step, None, None]:
    """Start every target on the first frame and follow it through the rest. `tracker` lends its weights only."""
    first = next(frames := iter(frames))
    at = first.index
    tracklets = [Tracklet(label, Keyframe(at, target, at), range(at, 2**62)) for label, target in targets.items()]
    for frame, results in follow_tracklets(chain([first], frames), tracklets, tracker):
        yield Step(frame, {tracklet.label: result for tracklet, result in results.items()})
