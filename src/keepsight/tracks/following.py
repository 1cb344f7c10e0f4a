"""Running trackers over frames."""

from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass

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


def follow(frames: Iterable[Frame], targets: Mapping[str, Target], tracker: Tracker) -> Generator[Step, None, None]:
    """Start every target on the first frame and follow it through the rest. `tracker` lends its weights only."""
    trackers = {label: tracker.spawn() for label in targets}
    for count, frame in enumerate(frames):
        if count == 0:
            yield Step(frame, {label: start_on(each, frame, targets[label]) for label, each in trackers.items()})
        else:
            yield Step(frame, dict(zip(trackers, update_all(trackers.values(), frame.image), strict=True)))


def start_on(tracker: Tracker, frame: Frame, target: Target) -> Result:
    with target.named_in_refusals():
        return tracker.init(frame.image, target.region)
